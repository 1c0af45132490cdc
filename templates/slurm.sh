#!/usr/bin/env bash
# Submits a whole tuning to Slurm, each job waiting for the one before: compile and search in SHARDS shards, a final on
# one GPU, the held-out proof, and the packet. Run it in the project, on a file system that the nodes share.
#
#   slurm.sh EXPERIMENT SHARDS ARCH [LAST_STAGE]       LAST_STAGE: compile, search, final, prove or pack (the default)
#   slurm.sh eval SHARDS PROBLEMS SOLUTIONS            `aba eval` in shards, then its summary, which needs no GPU
#
#   EVAL_OPTIONS  for `aba eval`, such as --precision bf16
#   ABA           the command (default: npx --no aba)
#   CPU_OPTIONS   for sbatch, where no GPU is needed (default: --cpus-per-task=16)
#   GPU_OPTIONS   for sbatch, where one is (default: --gpus=1 --cpus-per-task=8)
#   PROOF_SHARDS  jobs that share the proof's cases (default: 1)
#   PACKET        the directory to write (default: packets/<the experiment's name>)
set -euo pipefail

last_stage=${4:-pack}
if [[ ${1:-} == eval ]]; then last_stage=${4:+pack}; fi
if [[ $# -lt 3 || ! $2 =~ ^[1-9][0-9]*$ || ! $last_stage =~ ^(compile|search|final|prove|pack)$ ]]; then
  echo "usage: $0 EXPERIMENT SHARDS ARCH [compile|search|final|prove|pack], or $0 eval SHARDS PROBLEMS SOLUTIONS" >&2
  exit 2
fi
cpu_options=${CPU_OPTIONS:---cpus-per-task=16}
gpu_options=${GPU_OPTIONS:---gpus=1 --cpus-per-task=8}
# The jobs read these from their environment, so that a path needs no quoting.
export EXPERIMENT=$1 SHARDS=$2 ARCH=$3 ABA=${ABA:-npx --no aba} PROOF_SHARDS=${PROOF_SHARDS:-1} PACKET=${PACKET:-}
export RUNS="runs/slurm-$(date -u +%Y%m%dT%H%M%S)-$$"
mkdir -p "$RUNS"

previous=
# stage NAME TASKS SBATCH_OPTIONS COMMAND
stage() {
  local job options
  read -ra options <<<"$3"
  job=$(sbatch --parsable --job-name="aba-$1" --array="1-$2" --output="$RUNS/$1-%a.log" --export=ALL "${options[@]}" \
    ${previous:+--dependency="afterok:$previous" --kill-on-invalid-dep=yes} --wrap="$4")
  previous=${job%%;*}
  echo "$1: job $previous, logs in $RUNS"
  [[ $1 != "$last_stage" ]] || exit 0
}

if [[ $1 == eval ]]; then
  export PROBLEMS=$3 SOLUTIONS=$4 EVAL_OPTIONS=${EVAL_OPTIONS:-}
  evaluate='$ABA eval "$PROBLEMS" "$SOLUTIONS" --out "$RUNS/eval" $EVAL_OPTIONS'
  stage eval "$SHARDS" "$gpu_options" "$evaluate"' --shard "$SLURM_ARRAY_TASK_ID/$SHARDS"'
  stage summary 1 "$cpu_options" "$evaluate"
  exit 0
fi

tune='$ABA tune "$EXPERIMENT" --shard "$SLURM_ARRAY_TASK_ID/$SHARDS"'
stage compile "$SHARDS" "$cpu_options" "$tune"' --until compile --arch "$ARCH"'
stage search "$SHARDS" "$gpu_options" "$tune --resume"
# One shard has already run the final stage.
if ((SHARDS > 1)); then
  stage final 1 "$gpu_options" '$ABA tune "$EXPERIMENT" --join "$SHARDS"'
elif [[ $last_stage == final ]]; then
  exit 0
fi
stage prove "$PROOF_SHARDS" "$gpu_options" \
  '$ABA collect "$EXPERIMENT" --shard "$SLURM_ARRAY_TASK_ID/$PROOF_SHARDS" --out "$RUNS/proof-$SLURM_ARRAY_TASK_ID"'
stage pack 1 "$cpu_options" '$ABA pack "$RUNS"/proof-*/ ${PACKET:+--out "$PACKET"}'
