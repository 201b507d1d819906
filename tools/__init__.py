"""What a model may do with the history, bound by code to one scope.

`toolbox` lists the tools, and each has a module of its own name. Imports only searchlib.
"""
