# One image for the pipeline's pods, the MLflow server and serving. From the repository's root:
#   docker build -f docker/Dockerfile -t radloom:cpu .
#   docker build -f docker/Dockerfile -t radloom:cuda --build-arg DEVICE=cuda .
# The base is any Debian or Ubuntu with Python 3.11 to 3.13. torch's wheels bring CUDA's libraries.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS system
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates fonts-wqy-microhei git python3 tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 radloom \
    && useradd --uid 10001 --gid 10001 --home-dir /tmp --no-create-home radloom


FROM system AS tools
# PyRadiomics is compiled from source.
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev python3-dev python3-venv
ARG PIP_CERT
ARG SSL_CERT_FILE=${PIP_CERT:-/etc/ssl/certs/ca-certificates.crt}
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --quiet "uv>=0.14,<0.15"
ENV PATH=/opt/uv/bin:$PATH VIRTUAL_ENV=/opt/venv UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source


# A stage of its own, so that an edit of pyproject.toml that changes no version installs nothing again.
FROM tools AS versions
COPY pyproject.toml uv.lock ./
RUN uv export --quiet --frozen --no-dev --no-emit-project --all-extras --prune torch --output-file hashed.txt \
    && uv export --quiet --frozen --no-dev --no-emit-project --all-extras --no-hashes --output-file locked.txt


FROM tools AS libraries
ARG PIP_CERT
ARG SSL_CERT_FILE=${PIP_CERT:-/etc/ssl/certs/ca-certificates.crt}
COPY --from=versions /source/hashed.txt /source/locked.txt ./
RUN /usr/bin/python3 -m venv --without-pip /opt/venv \
    && uv pip install --quiet --require-hashes --no-deps --no-config --requirements hashed.txt

# The lock's torch is the CUDA build. The CPU build of that version comes from PIP_FIND_LINKS, or else from PyTorch.
ARG DEVICE=cpu
ARG PIP_FIND_LINKS
RUN case "$DEVICE:$PIP_FIND_LINKS" in \
        cuda:*) from= ;; \
        cpu:) from=--torch-backend=cpu ;; \
        cpu:*) from=$(printf ' --find-links=%s' $PIP_FIND_LINKS) ;; \
        *) echo "DEVICE is cpu or cuda, not $DEVICE." >&2; exit 1 ;; \
    esac \
    && uv pip install --quiet $from --constraints locked.txt torch


# Apart from the libraries, so that a change of code makes a small layer.
FROM libraries AS project
ARG PIP_CERT
ARG SSL_CERT_FILE=${PIP_CERT:-/etc/ssl/certs/ca-certificates.crt}
COPY . .
RUN uv pip install --quiet --no-deps --prefix /project . \
    && cp docker/shipped_kernels.py /project/lib/python3*/site-packages/


FROM system
COPY --from=libraries /opt/venv /opt/venv
COPY --from=project /project /opt/venv
ENV PATH=/opt/venv/bin:$PATH

# Numba keys its cache on the CPU. `generic` holds on every node; x86-64-v3 needs AVX2 on all of them.
ARG NUMBA_CPU_NAME=generic
ENV NUMBA_CPU_NAME=$NUMBA_CPU_NAME NUMBA_CPU_FEATURES=""
COPY docker/compile_kernels.py /opt/
RUN NUMBA_CACHE_DIR=/opt/kernels python /opt/compile_kernels.py && chmod -R a+rX /opt/kernels
ENV NUMBA_CACHE_DIR=/tmp/numba NUMBA_CACHE_LOCATOR_CLASSES=shipped_kernels.Locator

ENV MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI="" DVC_NO_ANALYTICS=1
# Some clusters mount NVIDIA's driver here, and leave it to the image to look.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
# Nothing is written outside /tmp, so the root file system can be read-only.
ENV HOME=/tmp DVC_SITE_CACHE_DIR=/tmp/dvc PYTHONUNBUFFERED=1 LANG=C.UTF-8
WORKDIR /tmp
USER 10001:10001
ENTRYPOINT ["tini", "-g", "--"]
CMD ["radloom", "--help"]
