# shellcheck shell=bash
# Sourced from the repository's root. Installs tools when they are first needed, and puts them on the PATH.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/arcwright-ci

need_debian() {
  local package
  for package; do
    if [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      apt-get update -q
      DEBIAN_FRONTEND=noninteractive apt-get install -q --yes --no-install-recommends "$@"
      return
    fi
  done
}

# need_conda FOLDER PACKAGE...
need_conda() {
  local prefix=$tools/$1
  shift
  if [[ $(cat "$prefix/packages" 2>/dev/null) != "$*" ]]; then
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
    echo "$*" >"$prefix/packages"
  fi
  export PATH=$PATH:$prefix/bin
}

need_python() {
  [[ -x $tools/python/bin/pip ]] || python3 -m venv "$tools/python"
  export PATH=$tools/python/bin:$PATH
  pip install --quiet --disable-pip-version-check "$@"
}
