FROM python:3.15-slim-trixie AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE requirements/pins.txt ./
COPY core core
COPY service service
ARG EXTRAS=server
RUN python -m venv /opt/facecone \
    && /opt/facecone/bin/pip install --no-cache-dir --constraint pins.txt ".[$EXTRAS]"

FROM python:3.15-slim-trixie
# The annotated export draws names in any script: Noto has the glyphs, and FriBiDi shapes them.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-noto-core fonts-noto-cjk libfribidi0 \
    && rm -rf /var/lib/apt/lists/*
# A new named volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home facecone \
    && install -d -o facecone -g facecone -m 700 /data /models
COPY --from=build /opt/facecone /opt/facecone
COPY deploy/prepare.py /opt/facecone/
ENV PATH=/opt/facecone/bin:$PATH FACECONE_DATA_DIR=/data HF_HOME=/models
USER 10001
EXPOSE 8000
CMD ["facecone", "serve", "--host", "0.0.0.0"]
