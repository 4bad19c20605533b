# Set-up that the scripts share. Source it from bash: it moves to the repository's root and defines functions, each of
# which installs only what is missing and says so first. Downloads go to .tools.

set -euo pipefail
shopt -s inherit_errexit

# A path that the user gave is relative to where they ran the script.
CALLER_DIR=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.."
TOOLS=$PWD/.tools

say() { printf '==> %s\n' "$*" >&2; }

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

# Prints the calling script's opening comment.
usage() { (cd "$CALLER_DIR" && sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"); }

absolute() { (cd "$CALLER_DIR" && realpath --canonicalize-missing --no-symlinks -- "$1"); }

# Prints the absolute path of a program that is given by name or by path.
find_program() {
    local found
    found=$(cd "$CALLER_DIR" && command -v -- "$1") || fail "no such program: $1"
    absolute "$found"
}

install_packages() {
    has apt-get || fail "install your system's packages for these Debian ones, then run this again: $*"
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    say "Installing with ${as_root[*]:+sudo }apt-get: $*"
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

ensure_build_tools() {
    has cargo || fail "Rust is missing: install it from https://rustup.rs"
    local missing=()
    has cc && has c++ || missing+=(build-essential)
    [[ -n ${LIBCLANG_PATH:-} || $(/sbin/ldconfig -p) =~ libclang[-0-9]*\.so ]] || missing+=(libclang-dev)
    [ ${#missing[@]} = 0 ] || install_packages "${missing[@]}"
}

# Builds the module and signin-cli, unless SIGNIN_MODULE and SIGNIN_CLI both name other builds, and exports the two.
ensure_built() {
    if [[ -z ${SIGNIN_MODULE:-} || -z ${SIGNIN_CLI:-} ]]; then
        ensure_build_tools
        say "Building"
        cargo build --release --locked --workspace
    fi
    local release=${CARGO_TARGET_DIR:-target}/release
    SIGNIN_MODULE=$(absolute "${SIGNIN_MODULE:-$(realpath -m "$release/libsignin.so")}")
    SIGNIN_CLI=$(absolute "${SIGNIN_CLI:-$(realpath -m "$release/signin-cli")}")
    export SIGNIN_MODULE SIGNIN_CLI
}

# Creates .tools/venv with requirements-dev.txt, and puts it first on PATH.
ensure_venv() {
    local venv=$TOOLS/venv
    if ! cmp -s requirements-dev.txt "$venv/requirements.txt"; then
        python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
        python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "python3 must be 3.11 or later"
        say "Installing requirements-dev.txt into .tools/venv"
        python3 -m venv "$venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check -r requirements-dev.txt >&2
        cp requirements-dev.txt "$venv/requirements.txt"
    fi
    export PATH=$venv/bin:$PATH
}

# The report's tests open it in Chromium, and measure Chinese text too, which needs a font.
ensure_browser() {
    has chromium || install_packages chromium fontconfig
    [ -n "$(fc-list :lang=zh-cn)" ] || install_packages fonts-wqy-microhei
}

# The tests of `signin-cli serve` have it scraped by Prometheus, and checked by the promtool of the same package.
ensure_prometheus() {
    has prometheus && has promtool || install_packages prometheus
}

# Each function below prints the path of a server binary. Call it as `server=$(newest_redis)`.

system_redis() {
    has redis-server || install_packages redis-server
    find_program redis-server
}

# The one that SIGNIN_SERVER names, or else the system's.
chosen_server() {
    if [ -n "${SIGNIN_SERVER:-}" ]; then find_program "$SIGNIN_SERVER"; else system_redis; fi
}

# conda_server DIRECTORY PACKAGE [=VERSION]. The packages share file names, so each gets a prefix of its own.
conda_server() {
    local prefix=$TOOLS/$1 package=$2 version=${3:-}
    if [ ! -x "$prefix/bin/$package" ]; then
        has micromamba || fail "installing $package from conda-forge needs micromamba: see https://mamba.readthedocs.io"
        say "Installing conda-forge's $package$version into .tools/$1"
        micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
            "$package$version" >&2 || fail "micromamba could not install $package$version"
    fi
    echo "$prefix/bin/$package"
}

newest_redis() { conda_server redis redis-server; }
newest_valkey() { conda_server valkey valkey-server; }

# Prints several paths, with colons between them.
unsupported_servers() {
    local old last
    old=$(conda_server redis-6.2 redis-server =6.2)
    last=$(conda_server redis-7.0.4 redis-server =7.0.4)
    echo "$old:$last"
}
