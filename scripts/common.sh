# What the scripts share. They source this file.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/bktensor
# The build folders then share the objects that they compile alike.
export CCACHE_BASEDIR=$root/build

# Whether there is an LLVM that cmake/Llvm.cmake would take.
has_llvm() {
  local config version
  for config in llvm-config-{19..40} llvm-config; do
    version=$("$config" --version 2>/dev/null) && ((${version%%.*} >= 19)) &&
      "$config" --link-static --libfiles orcjit &>/dev/null && return 0
  done
  return 1
}

library_packages=(
  g++ cmake ninja-build ccache
  libfmt-dev libtomlplusplus-dev libzip-dev zlib1g-dev libprotozero-dev libdlpack-dev libeigen3-dev
  nlohmann-json3-dev libcsv-dev libutf8proc-dev
)
build_packages=(
  "${library_packages[@]}" libopenblas-openmp-dev libfftw3-dev
  libcli11-dev libpng-dev libgif-dev libfreetype-dev fonts-dejavu-core
)
# optional_part NAME PACKAGE...: adds the packages, unless BK_WITHOUT has that word.
optional_part() {
  [[ " ${BK_WITHOUT:-} " == *" $1 "* ]] || build_packages+=("${@:2}")
}
optional_part llvm libzstd-dev
has_llvm || optional_part llvm llvm-19-dev
optional_part matio libmatio-dev
optional_part fits libcfitsio-dev
optional_part jpeg libjpeg-dev
optional_part tiff libtiff-dev

test_packages=(
  libgtest-dev libboost-context-dev libonnx-testdata libopenmpi-dev openmpi-bin
  python3-dev python3-venv git pkg-config
)

# A tool counts wherever it came from.
is_installed() {
  case $1 in
    g++ | cmake | ccache | git | pkg-config) command -v "$1" >/dev/null ;;
    ninja-build) command -v ninja >/dev/null ;;
    *) [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]] ;;
  esac
}

# Installs those of the named Debian packages that are missing. Elsewhere it lists them, and lets
# CMake say which is absent.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This needs your system's equivalents of these Debian packages: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing missing packages: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  # Releases after Debian 13 have only later versions.
  [[ -n $(apt-cache search --names-only '^llvm-19-dev$') ]] ||
    missing=("${missing[@]/#llvm-19-dev/llvm-dev}")
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# configure PRESET [CMAKE_OPTION...]
configure() {
  cmake -S "$root" --log-level=WARNING --preset "$@" >/dev/null
}

# build FOLDER [TARGET...]. Standard output stays free for the program.
build() {
  ninja -C "$1" "${@:2}" >&2
}

# python_environment NAME REQUIREMENTS_FILE: makes $cache/NAME, outside the checkout.
python_environment() {
  [[ -x $cache/$1/bin/pip ]] || python3 -m venv "$cache/$1"
  "$cache/$1/bin/pip" install --quiet --disable-pip-version-check -r "$2" >&2
}

# Sets oracle_option, which has the build make the tests' expected values with NumPy and SciPy.
prepare_oracle() {
  python_environment tests "$root/tests/python/requirements.txt"
  oracle_option=-DBK_ORACLE_PYTHON=$cache/tests/bin/python
}

# Sets python_options to that and those that build the Python package, in the same environment.
prepare_python() {
  prepare_oracle
  python_options=("$oracle_option" -DBK_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$cache/tests/bin/python")
}

# One test loads the pthreads build of OpenBLAS. It is unpacked, since installing it would make it
# the whole system's BLAS.
prepare_pthreads_openblas() {
  command -v apt-get >/dev/null || return 0
  local folder=$cache/openblas-pthread
  if [[ ! -d $folder/usr ]]; then
    mkdir -p "$folder"
    (cd "$folder" && apt-get download -qq libopenblas0-pthread && dpkg-deb --extract ./*.deb .) ||
      return 0
  fi
  BK_TEST_PTHREADS_OPENBLAS=$(find "$folder" -name libopenblas.so.0)
  export BK_TEST_PTHREADS_OPENBLAS
}
