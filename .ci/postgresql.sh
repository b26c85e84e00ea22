# A temporary PostgreSQL server in $work, which listens only on a Unix socket.

find_postgresql_directory() {
    local executables=(/usr/lib/postgresql/*/bin/initdb)
    [ -x "${executables[-1]}" ] && dirname "${executables[-1]}"
}

# PostgreSQL refuses to run as root.
run_postgresql_command() {
    local prefix=()
    ((EUID)) || prefix=(runuser -u postgres --)
    (cd / && "${prefix[@]}" "$(find_postgresql_directory)/$1" "${@:2}" >/dev/null)
}

start_postgresql() {
    local directory=$work/postgresql
    mkdir "$directory"
    ((EUID)) || { chmod o+x "$work" && chown postgres "$directory"; }
    run_postgresql_command initdb --pgdata "$directory" --username postgres --auth trust --encoding UTF8 --no-sync
    run_postgresql_command pg_ctl start --pgdata "$directory" --wait --log "$directory/log" \
        --options "-c listen_addresses='' -k $directory"
    export FORERUN_TEST_POSTGRESQL_URL="postgresql://postgres@/postgres?host=$directory"
}

stop_postgresql() {
    if [ -f "$work/postgresql/postmaster.pid" ]; then
        run_postgresql_command pg_ctl stop --pgdata "$work/postgresql" --mode immediate
    fi
}
