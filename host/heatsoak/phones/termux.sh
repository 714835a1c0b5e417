#!/bin/sh
# Installs the agent in Termux from a running host, and starts it. Running it again upgrades the agent.
# It takes the host's URL from HEATSOAK_HOST, which the host's /termux.sh sets, and the agent token from HEATSOAK_TOKEN.
set -eu

fail() {
    echo "heatsoak: $*" >&2
    exit 2
}

# ask TOKEN PATH CURL_FLAGS...
ask() {
    bearer=$1 path=$2
    shift 2
    # The header comes on standard input, to keep the token out of the process list.
    curl --fail --silent --show-error --header @- "$@" "$HEATSOAK_HOST$path" <<END
Authorization: Bearer $bearer
END
}

# field NAME, of the JSON on standard input
field() {
    python3 -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1" 2>/dev/null
}

download() {
    ask "$token" /agent.pyz --output "$folder/new.pyz" ||
        fail "cannot fetch $HEATSOAK_HOST/agent.pyz; check the address and the agent token"
    python3 "$folder/new.pyz" --version || fail "the agent does not run on this Python; try 'pkg upgrade python'"
}

# Sets $device: the id that the flags give, or else the one that this phone has had, or else a new one.
identify() {
    device=$(field device 2>/dev/null <"$folder/token.json" || field id 2>/dev/null <"$folder/state/device.json" ||
        python3 -c 'import os; print("termux-" + os.urandom(4).hex())')
    previous=
    for word; do
        [ "$previous" != --device-id ] || device=$word
        case $word in --device-id=*) device=${word#*=} ;; esac
        previous=$word
    done
}

# The token that was pasted is shared by every agent, so the phone keeps only one of its own.
get_own_token() {
    ask "$token" "/v1/devices/$device/tokens" --request POST --output "$folder/new.json" ||
        fail "$HEATSOAK_HOST gives no token for the device '$device'; paste the host's agent token"
}

replace_the_old_token() {
    if old=$(field id 2>/dev/null <"$folder/token.json"); then
        ask "$(field token <"$folder/token.json")" "/v1/tokens/$old" --request DELETE 2>/dev/null || true
    fi
    mv "$folder/new.json" "$folder/token.json"
    field token <"$folder/token.json" >"$folder/token"
}

stop_the_old_agent() {
    pid=$(cat "$folder/state/agent.pid" 2>/dev/null) || return 0
    grep -qF "$folder/agent.pyz" "/proc/$pid/cmdline" 2>/dev/null && kill "$pid" || return 0
    while kill -0 "$pid" 2>/dev/null; do sleep 0.2; done
}

start() {
    set -- "$PREFIX/bin/heatsoak-agent" run --host "$HEATSOAK_HOST" --state "$folder/state" \
        --device-id "$device" --token-file "$folder/token" "$@"
    rm -f "$folder/state/ready.json"
    # Status 137 is Android's phantom process killer; the agent then carries on with the same run.
    nohup sh -c 'while termux-wake-lock; "$@"; [ $? = 137 ]; do sleep 5; done; termux-wake-unlock' sh "$@" \
        </dev/null >"$folder/agent.log" 2>&1 &
    until [ -s "$folder/state/ready.json" ]; do
        kill -0 $! 2>/dev/null || fail "the agent did not start: $(tail -n 1 "$folder/agent.log")"
        sleep 0.2
    done
}

# With --bench, the agent serves a page for the phone's own browser.
open_the_bench() {
    url=$(field bench_url 2>/dev/null <"$folder/state/ready.json") || return 0
    echo "Opening $url; leave it in front. Afterwards, on the host: heatsoak bench --run $(field run <"$folder/state/ready.json")"
    termux-open-url "$url" || echo "heatsoak: no browser opened; open that address yourself" >&2
}

explain() {
    cat <<END

The agent is sending to $HEATSOAK_HOST and holds a wake lock. To stop it:
    kill \$(cat ~/.heatsoak/state/agent.pid)
Turn off battery optimisation for Termux, and in Developer options turn on "Disable child process restrictions".

Termux cannot read frame rate, Android's thermal status, CPU load, or the battery without the Termux:API app.
The adb shell can, with no cable. Turn on Wireless debugging (Android 11 or later), and on the host run:
    adb pair PHONE:PAIRING_PORT && adb connect PHONE:PORT && heatsoak deploy
Or let the phone be its own adb client, with the pairing dialog kept open in split screen:
    pkg install android-tools && adb pair localhost:PAIRING_PORT && adb connect localhost:PORT
END
}

# All of it is in functions, so that a download that is cut short runs nothing.
main() {
    command -v termux-wake-lock >/dev/null || fail "this is for Termux; on other systems, run agent.pyz with Python"
    [ -n "${HEATSOAK_HOST:-}" ] || fail "set HEATSOAK_HOST to the host's URL"
    folder="$HOME/.heatsoak"
    token="${HEATSOAK_TOKEN:-}"
    unset HEATSOAK_TOKEN
    umask 077
    mkdir -p "$folder"
    command -v python3 >/dev/null || pkg install -y python </dev/null
    download
    identify "$@"
    get_own_token
    stop_the_old_agent
    replace_the_old_token
    mv "$folder/new.pyz" "$folder/agent.pyz"
    printf '#!%s\nexec python3 "$HOME/.heatsoak/agent.pyz" "$@"\n' "$(command -v sh)" >"$PREFIX/bin/heatsoak-agent"
    chmod 700 "$PREFIX/bin/heatsoak-agent"
    "$PREFIX/bin/heatsoak-agent" doctor </dev/null || true
    start "$@"
    explain
    open_the_bench
}

main "$@"
