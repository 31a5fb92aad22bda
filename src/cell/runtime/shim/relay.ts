// A relay copies one stream of a process into numbered pieces, which the cell reads and deletes. It keeps the unread
// pieces within their limit by itself, since the cell may be down.
import { readdirSync } from 'node:fs';
import { peek } from '../../../platform/files.js';

export const RELAY_NAME = 'skep-relay';
export const FIRST_PIECE = '1000000000';
/** Ends the name of the piece that follows a failed write. */
export const AFTER_LOSS = '.lost';

const PIECE_BYTES = 1024 * 1024;
const BLOCK_BYTES = 4096;
/** While writes fail, each run of `dd` drops one read, so that read is a large one. */
const LOSING_BLOCK_BYTES = 64 * 1024;

// Its arguments are the path of the shim's files, the stream, the limit in pieces, and `wait` or `drop`.
// - `dd` passes on each read at once, and takes no more than it is told to. `head` would hold lines back. Its report
//   gives the bytes, and the reads as `WHOLE+SHORT`: fewer than it was told to make mean the end of the input.
// - A write that fails has already taken its data. So a relay that may wait reserves the whole piece first, or, where
//   the file system cannot do that, sees that there is room.
// - It must never end before its input does, or the process would get SIGPIPE. `command eval` lets it survive a fork
//   that fails, and `read` then keeps the pipe moving.
export const RELAY_SCRIPT = `
files=$1 stream=$1~$2 limit=$3 mode=$4
number=${FIRST_PIECE} suffix= size=0 losing=
is_at_limit() {
  oldest=$stream~$((number - limit))
  [ -e "$oldest" ] || [ -e "$oldest${AFTER_LOSS}" ]
}
has_room() {
  true >>"$piece" && { fallocate -n -l ${PIECE_BYTES} "$piece" || [ $(($(stat -f -c '%a * %S' "$piece"))) -gt ${4 * PIECE_BYTES} ]; }
}
await_turn() {
  tries=0
  while [ -e "$files~state" ] && { is_at_limit || ! has_room; }; do
    if [ $((tries += 1)) -lt 50 ]; then sleep 0.02; else sleep 0.5; fi
  done
}
copy() {
  piece=$stream~$number$suffix
  if [ "$mode" = wait ]; then await_turn; elif is_at_limit; then rm -f "$oldest" "$oldest${AFTER_LOSS}"; fi
  true >>"$piece" || piece=/dev/full
  block=${BLOCK_BYTES} count=$(((${PIECE_BYTES} - size) / ${BLOCK_BYTES}))
  [ -z "$losing" ] || block=${LOSING_BLOCK_BYTES} count=1
  report=$(exec dd bs=$block count=$count 2>&1 >>"$piece") || return
  reads=\${report%% records in*} bytes=\${report##*records out?}
  reads=$((\${reads##*[!0-9+]})) size=$((size + \${bytes%% *}))
}
while :; do
  report=
  if command eval copy; then
    [ $reads -eq $count ] || exit 0
    losing=
    [ $size -lt ${0.75 * PIECE_BYTES} ] || number=$((number + 1)) suffix= size=0
  else
    [ -n "$losing" ] || number=$((number + 1)) suffix=${AFTER_LOSS} size=0 losing=yes
    case $report in *records*) ;; *) read -r line || exit 0 ;; esac
  fi
done
`;

/** Whether a waiting relay of the shim with these files still runs. It looks at every process, so it is for rare use. */
export function hasRelay(files: string): boolean {
  const wanted = Buffer.from(`\0${RELAY_NAME}\0${files}\0`).toString('latin1');
  return readdirSync('/proc').some((pid) => /^\d+$/.test(pid) && peek(`/proc/${pid}/cmdline`).includes(wanted));
}
