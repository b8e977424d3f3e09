FROM python:3.14-slim-trixie AS base


FROM base AS build
RUN python -m venv /opt/venv
WORKDIR /source
COPY requirements.txt .
RUN /opt/venv/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/venv/bin/pip install --no-cache-dir --no-deps .


FROM base
# Retinue itself needs the first line. The rest is for agents, whose sandboxes see /usr read-only.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates chromium curl fonts-liberation git \
        build-essential cmake pkg-config \
        cargo default-jdk-headless golang-go maven \
        file jq procps ripgrep sqlite3 unzip xz-utils zip \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/retinue --create-home retinue

COPY --from=node:26-trixie-slim /usr/local/bin/node /usr/local/bin/
COPY --from=node:26-trixie-slim /usr/local/lib/node_modules /usr/local/lib/node_modules
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH RETINUE_DATA_DIR=/var/lib/retinue PYTHONUNBUFFERED=1
USER retinue
WORKDIR /var/lib/retinue
EXPOSE 8000
CMD ["retinue", "up", "--host", "0.0.0.0"]
