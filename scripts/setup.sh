# Sourced by the other scripts, from the project's root: installs what they need and the machine lacks.
# Plain sh, because bash may be one of the missing things.

say() { printf '%s\n' "$*" >&2; }
fail() { say "Error: $*"; exit 1; }
on_path() { command -v "$1" >/dev/null 2>&1; }

require_linux() {
  [ "$(uname -s)" = Linux ] || fail "Sandboxes need Linux. On macOS and Windows, install Docker, then run:
  scripts/make-env && docker compose up"
}

# Exactly this version, because the locked packages have no builds for later ones.
read -r python_version <.python-version
python_advice="Retinue needs Python $python_version, with its venv module. Install it, for example with
  uv python install $python_version
or name one that is not on the PATH:
  PYTHON=/path/to/python$python_version $0"

is_our_python() {
  "$1" -c "import ensurepip, sys, venv; sys.exit(not sys.version.startswith('$python_version.'))" 2>/dev/null
}

find_python() {
  for candidate in "${PYTHON:-python$python_version}" "${PYTHON:-python3}"; do
    if is_our_python "$candidate"; then
      command -v "$candidate"
      return
    fi
  done
  return 1
}

# pip comes last into a new environment, so one without it was left half made.
venv_is_usable() {
  [ -x .venv/bin/python ] && [ -d ".venv/lib/python$python_version" ] && { [ -e .venv/bin/pip ] || [ -e .venv/bin/retinue ]; }
}

is_present() {
  case $1 in
    python) venv_is_usable || find_python >/dev/null ;;
    bubblewrap) on_path bwrap ;;
    chromium) on_path chromium || on_path chromium-browser || on_path google-chrome ;;
    postgresql) on_path initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 ;;
    redis) on_path redis-server || on_path valkey-server ;;
    *) on_path "$1" ;;
  esac
}

package_for() {
  case $1:$2 in
    apt-get:python) echo "python$python_version-venv" ;;
    dnf:python) echo "python$python_version" ;;
    zypper:python) echo "python${python_version%.*}${python_version#*.}" ;;
    apk:python) echo python3 ;;
    apk:setpriv) echo setpriv ;;
    *:setpriv) echo util-linux ;;
    dnf:postgresql | zypper:postgresql) echo postgresql-server ;;
    apt-get:redis) echo redis-server ;;
    dnf:redis | pacman:redis) echo valkey ;;
    *) echo "$2" ;;
  esac
}

install_command() {
  case $1 in
    apt-get) echo "apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends" ;;
    dnf) echo "dnf install -y" ;;
    pacman) echo "pacman -S --needed --noconfirm" ;;
    apk) echo "apk add" ;;
    zypper) echo "zypper --non-interactive install" ;;
  esac
}

ensure_programs() {
  missing=
  for program; do is_present "$program" || missing="$missing $program"; done
  [ -n "$missing" ] || return 0

  for manager in apt-get dnf pacman apk zypper ""; do on_path "$manager" && break; done
  [ -n "$manager" ] || fail "Missing:$missing. Install with your system's package manager, then run this again."
  install=$(install_command "$manager")
  for program in $missing; do install="$install $(package_for "$manager" "$program")"; done

  as_root=
  if [ "$(id -u)" != 0 ]; then
    on_path sudo || fail "Missing:$missing. Run this as root, then try again:
  $install"
    as_root=sudo
  fi
  say "Missing:$missing. Installing with${as_root:+ $as_root}: $install"
  $as_root sh -c "$install" >&2 && return
  case $missing in *python*) is_present python || fail "$python_advice" ;; esac
  fail "The installation failed. Run this as root, then try again:
  $install"
}

SERVER_PROGRAMS="python git bubblewrap bash setpriv"

# Installs a lock file and the project into .venv, when either has changed. Other packages there are left alone.
ensure_venv() {
  stamp=.venv/$1.installed
  wanted=$(pwd -P | cat - requirements.txt "$1" pyproject.toml | cksum)
  (
    # Another run may be installing too.
    flock 9
    if ! venv_is_usable; then
      python=$(find_python) || fail "$python_advice"
      [ ! -e .venv/bin/retinue ] || say "Making .venv anew on Python $python_version. Install your own extensions in it again."
      "$python" -m venv --clear .venv
    fi
    [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || exit 0
    say "Installing Retinue and the Python packages of $1 into .venv. The first time takes a minute or two."
    if on_path uv; then
      uv pip install --quiet --python .venv/bin/python --compile-bytecode -r "$1" -e .
    else
      .venv/bin/python -m pip install --quiet --disable-pip-version-check -r "$1" -e .
    fi || fail "The packages could not be installed. Mend what is reported above, then run this again."
    echo "$wanted" >"$stamp"
  ) 9<scripts
}
