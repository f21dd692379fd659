# Runs a small job, and saves its linked classes and method profiles as the JVM's ahead-of-time (AOT) cache.
set -euo pipefail
home=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
unset MORTISE_JAVA_OPTS
source "$home/bin/common.sh"
locate_aot_cache

temp_directory=$(mktemp -d "$aot_cache.XXXXXX")
trap 'rm -rf "$temp_directory"' EXIT
cd "$temp_directory"
jvm_options+=("@$home/bin/training.options" -Dmortise.log=log -XX:AOTConfiguration=training.aotconf -cp "$class_path")
if SPARK_LOCAL_IP=127.0.0.1 "$java" "${jvm_options[@]}" -XX:AOTMode=record dev.mortise.cli.Main \
  run --history history "$home/bin/training" --backfill day=2025-01-01..2025-01-02 --report report >out 2>&1 </dev/null &&
  "$java" "${jvm_options[@]}" -XX:AOTMode=create -XX:AOTCache=cache.aot >>out 2>&1; then
  # Earlier builds' caches for this class path are obsolete.
  rm -f "${aot_cache%-*}"-*.aot
  mv -f cache.aot "$aot_cache"
else
  echo "Could not create the AOT cache, so bin/mortise will start more slowly:" >&2
  tail -5 out >&2
  # An empty file keeps the next run from trying again.
  touch "$aot_cache"
fi
