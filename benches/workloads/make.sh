#!/usr/bin/env bash
# Builds those of the named workloads that $WORKLOADS (see scripts/env.sh) lacks. Usage: make.sh WORKLOAD...
. "$(dirname "$0")/../../scripts/common.sh"
here=$(dirname "$(realpath "$0")")

for workload; do
  # The file that its script writes last shows that a workload is whole.
  case $workload in
    llvm | rust-debug) script=$workload last=$workload/response.txt ;;
    rocrand-host | rocrand-device) script=rocrand last=rocrand-host/response.txt ;;
    rocrand-rdc | rocrand-rdc-device) script=rocrand-rdc last=rocrand-rdc-device/response.txt; "$0" rocrand-host ;;
    rccl) script=rccl last=rccl/loader ;;
    rocsparse | rocsparse-2x) script=rocsparse last=rocsparse-2x/response.txt ;;
    *) die "no workload is named $workload" ;;
  esac
  if [ ! -e "$WORKLOADS/$last" ]; then
    say "making the workload $workload in $WORKLOADS"
    "$here/make-$script.sh" "$WORKLOADS"
  fi
done
