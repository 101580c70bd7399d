# One image for every service, worker and migration.
ARG CITEWELL_BASE_IMAGE=python:3.11-slim-bookworm

FROM $CITEWELL_BASE_IMAGE AS build
# Optional mirrors of the Python package index and of conda-forge.
ARG PIP_INDEX_URL
ARG CITEWELL_CONDA_CHANNEL
RUN pip install --no-cache-dir uv && uv venv /opt/citewell/venv
ENV VIRTUAL_ENV=/opt/citewell/venv CITEWELL_CACHE=/opt/citewell/cache
COPY . /source
RUN uv pip install --no-cache --compile-bytecode ${PIP_INDEX_URL:+--default-index "$PIP_INDEX_URL"} \
    --constraint /source/requirements.lock "/source[milvus,tracing]"
# PostgreSQL's tools, for `citewell backup` and `citewell restore`.
RUN /opt/citewell/venv/bin/python -c "from citewell_cli.launcher import programs; programs.install_servers()"

FROM $CITEWELL_BASE_IMAGE
# LibreOffice reads .doc, .ppt and .rtf.
RUN apt-get update \
 && apt-get install -y --no-install-recommends libreoffice-writer libreoffice-calc libreoffice-impress \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --home-dir /tmp citewell \
 && install -d -o citewell /models
COPY --from=build /opt/citewell /opt/citewell
COPY deploy/create_bucket.py deploy/prepare_secrets.py deploy/run-as-owner.sh scripts/check_libraries.py /opt/citewell/
RUN /opt/citewell/venv/bin/python /opt/citewell/check_libraries.py
ENV PATH=/opt/citewell/venv/bin:$PATH HOME=/tmp CITEWELL_CACHE=/opt/citewell/cache CITEWELL_DATA_DIR=/tmp/data
USER 10001
WORKDIR /tmp
EXPOSE 8000
CMD ["citewell", "--help"]
