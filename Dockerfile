FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv && uv venv /opt/backscroll
WORKDIR /source
COPY . .
RUN uv pip install --no-cache --compile-bytecode --python /opt/backscroll/bin/python \
    --constraints requirements.txt '.[fleet]'

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home backscroll \
    && install --directory --owner backscroll --mode 700 /data /opt/cache
COPY --from=build /opt/backscroll /opt/backscroll
ENV PATH=/opt/backscroll/bin:$PATH \
    BACKSCROLL_DATA_DIR=/data \
    BACKSCROLL_CACHE_DIR=/opt/cache
USER backscroll
WORKDIR /data
# Embedding an empty store downloads the model and Postgres, so no start needs to.
RUN BACKSCROLL_DATA_DIR=/tmp/empty backscroll embed && rm -r /tmp/empty
VOLUME /data
ENTRYPOINT ["backscroll"]
CMD ["run"]
