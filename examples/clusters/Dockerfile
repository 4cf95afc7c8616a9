# The image of rayjob.yaml. In a clone, with your problem's files in the folder MODEL:
#
#     make wheel    # on Linux, with the image's Python and kind of processor
#     docker build -f examples/clusters/Dockerfile --build-context model=MODEL -t IMAGE .
FROM python:3.11-slim-bookworm

# KubeRay's health probes may call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*

# There is no virtual environment, because KubeRay may start Ray in a login shell, which resets PATH.
# Of several wheels in dist/, the one built last is installed. Add the packages that your fitness imports here.
COPY constraints.txt dist/skerry-*.whl /opt/skerry/
RUN pip install --no-cache-dir -c /opt/skerry/constraints.txt "$(ls -t /opt/skerry/*.whl | head -n 1)[cluster]"

# Kernels that the wheel does not bring are cached in the user's home.
RUN useradd --create-home --uid 1000 skerry
COPY --from=model --chown=1000 . /model
USER 1000
WORKDIR /model
