FROM python:3.13-slim-trixie AS base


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
        cargo default-jdk-headless golang-go maven nodejs npm \
        file jq procps ripgrep sqlite3 unzip xz-utils zip \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/retinue --create-home retinue

COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH RETINUE_DATA_DIR=/var/lib/retinue PYTHONUNBUFFERED=1
USER retinue
WORKDIR /var/lib/retinue
EXPOSE 8000
CMD ["retinue", "up", "--host", "0.0.0.0"]
