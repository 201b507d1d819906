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
# The demo proves the image, and downloads the model and Postgres so that no start has to.
RUN BACKSCROLL_DATA_DIR=/tmp/demo backscroll demo >/dev/null && rm -rf /tmp/demo
VOLUME /data
ENTRYPOINT ["backscroll"]
CMD ["run"]
