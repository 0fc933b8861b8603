#!/usr/bin/env bash
# Runs weft's GPU tests, then the same under compute-sanitizer, then the benchmarks.
#
#   run [--quick] [LOG_FOLDER]
#
# It needs NVIDIA's driver and CUDA 13's libraries. Logs go to ./weft-gpu-logs by default. With
# --quick, the benchmarks are only checked. It exits with 1 if a step fails or there is no GPU.
set -uo pipefail

# Seconds from the start at which each phase is stopped.
readonly TESTS_END=190 MEMCHECK_END=340 BENCHMARKS_END=460
# These break the GPU's rules on purpose.
readonly NOT_FOR_MEMCHECK='*Fault*:*OutOfMemory*:*Overrun*:*DeathTest*'

usage() { sed -n '2,/^[^#]/s/^# \?//p' "${BASH_SOURCE[0]}"; }

benchmark_flags=()
[[ ${1:-} != --quick ]] || { benchmark_flags=(--quick) && shift; }
[[ ${1:-} != -h && ${1:-} != --help ]] || { usage && exit 0; }
[[ $# -le 1 && ${1:-} != -* ]] || { usage >&2 && exit 2; }
logs=$(realpath -m -- "${1:-weft-gpu-logs}")
mkdir -p "$logs" && : >"$logs/summary.txt" || exit
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")" || exit
mapfile -t tests <tests.txt

scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
export XDG_CACHE_HOME=$scratch/cache

# Prints the folders in which a toolkit may be, with pip's packages last.
toolkits() {
  printf '%s\n' ${CUDA_HOME:+"$CUDA_HOME"} /usr/local/cuda /usr/local/cuda-13*
  timeout 10 python3 -c 'import nvidia; [print(p + "/cu13") for p in nvidia.__path__]' 2>/dev/null
}

# Whatever is on the caller's own paths comes first.
while IFS= read -r toolkit; do
  [[ ! -d $toolkit/bin ]] || PATH+=:$toolkit/bin
  for folder in "$toolkit"/lib64 "$toolkit"/lib; do
    [[ -e $folder/libnvrtc.so.13 || -e $folder/libcublasLt.so.13 ]] || continue
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$folder
  done
done < <(toolkits)

row() { printf '%-44s %s\n' "$1" "$2" | tee -a "$logs/summary.txt" >&2; }

# attempt NAME SECONDS COMMAND...: logs to NAME.log, and sets `log` and `outcome`.
attempt() {
  local start=$SECONDS limit=$(($2 > 0 ? $2 : 1))
  log=$logs/$1.log
  TEST_TMPDIR=$(mktemp -d -p "$scratch") timeout --kill-after=3 "$limit" "${@:3}" >"$log" 2>&1 </dev/null
  local status=$? seconds=$((SECONDS - start))
  outcome="FAILED with status $status"
  ((seconds < limit)) || outcome="FAILED: stopped after $limit s"
  ((status != 0)) || outcome="ok in $seconds s"
  return $status
}

# run_example NAME OUTPUT [WRAPPER...]
run_example() {
  attempt "${3:+memcheck-}$1" 30 "${@:3}" tools/weft run "examples/gpu/$1.mlir" || return
  grep -qxF -- "$2" "$log" || { outcome="FAILED: the result is not $2" && return 1; }
}

# run_test PHASE SECONDS BINARY COMMAND...
run_test() {
  local name=${3##*/} passed skipped
  attempt "$1-$name" "$2" "${@:4}"
  passed=$(grep -c '^\[       OK \]' "$log")
  skipped=$(grep -c '^\[  SKIPPED \].* ms)$' "$log")
  [[ $passed != 0 || $outcome != ok* ]] || outcome="FAILED: no test ran"
  row "$1 $name" "$outcome; $passed passed, $skipped skipped"
}

check_devices() {
  attempt devices 30 tools/weft devices
  local gpu
  gpu=$(grep -m 1 '^GPU 0' "$log") || gpu="FAILED: $(tail -n 1 "$log")"
  row devices "$gpu"
}

# One at a time, since some fill the GPU's memory. None may take more than twice its share.
run_tests() {
  run_example saxpy '[12, 14, 16, 18]'
  row "example saxpy" "$outcome"
  run_example pipeline 8
  row "example pipeline" "$outcome"
  local test left=${#tests[@]}
  for test in "${tests[@]}"; do
    run_test test $(((TESTS_END - SECONDS) * 2 / (left-- + 1))) "$test" "$test"
  done
}

run_memcheck() {
  # weft handles the driver's errors itself, and the tests provoke them.
  local memcheck=(compute-sanitizer --tool memcheck --error-exitcode 99 --report-api-errors no)
  local refusal='not supported|Failed to initialize|No attachable process|before first instrumented'
  if ! command -v compute-sanitizer >/dev/null; then
    row memcheck "not run: compute-sanitizer is not on the PATH or in the toolkit"
    return
  fi
  if ! run_example saxpy '[12, 14, 16, 18]' "${memcheck[@]}" &&
    refusal=$(grep -m 1 -E "^=+ .*($refusal)" "$log"); then
    row memcheck "not run: compute-sanitizer says: ${refusal#* }"
    return
  fi
  row "memcheck saxpy" "$outcome"
  local test limit=$((MEMCHECK_END - SECONDS))
  for test in "${tests[@]}"; do
    run_test memcheck $limit "$test" "${memcheck[@]}" "$test" --gtest_filter="-$NOT_FOR_MEMCHECK" &
  done
  wait
}

check_devices
run_tests
run_memcheck
attempt benchmarks $((BENCHMARKS_END - SECONDS)) benchmarks/gpu --root . "${benchmark_flags[@]}"
row benchmarks "$outcome"

printf '\n%s\n\n%s\n\nThat took %s s. The logs are in %s\n' \
  "$(tail -n 30 "$log")" "$(<"$logs/summary.txt")" $SECONDS "$logs"
! grep -q FAILED "$logs/summary.txt"
