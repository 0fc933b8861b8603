# Functions that make Bazel's binaries work in any folder. The caller sets `runfiles`.

patchelf=$runfiles/tools/bin/patchelf
toolchain=$(dirname "$(dirname "$(readlink -f "$patchelf")")")

# copy_binary FILE FOLDER SEARCH_PATH: the copy looks for its libraries in SEARCH_PATH alone.
copy_binary() {
  local copy=$2/${1##*/}
  install -D -m 755 "$1" "$copy"
  "$patchelf" --force-rpath --set-rpath "$3" "$copy"
}

# copy_toolchain_libraries FOLDER FILES...: copies those of the toolchain that the files load.
copy_toolchain_libraries() {
  local library
  ldd "${@:2}" | sed -n 's/.* => \(.*\) (0x.*/\1/p' | sort -u | while IFS= read -r library; do
    [[ $(readlink -f "$library") != "$toolchain"/* ]] || echo "$toolchain/lib/${library##*/}"
  done | sort -u | while IFS= read -r library; do
    copy_binary "$library" "$1" '$ORIGIN'
  done
}
