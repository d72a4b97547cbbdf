"""What the Python tests and the benchmarks share.

- `server` is an HTTP server on loopback that records its requests.
- `script` has the steps that a scripted model can take, and their wire formats.
- `model` is the scripted model.
- `world` is a scratch home and project to run gremio in.
- `screen` runs a program in a pseudo-terminal. It alone needs a package, `pyte`.
"""
