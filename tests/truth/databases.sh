# shellcheck shell=bash
# MariaDB has a thread a connection, or a pool. OpenLDAP has a pool behind a poller. Dovecot has a
# process a connection, to which another process hands the socket after the login.

with_slow_sync() {
    cc -D_GNU_SOURCE -O1 -g -fPIC -shared -o slow_sync.so "$TRUTH/slow_sync.c"
    SERVER_ENVIRONMENT=("LD_PRELOAD=$PWD/slow_sync.so")
}
SERVER_ENVIRONMENT=()

mariadb_start() {
    address=127.0.0.1:$(free_port)
    mkdir data
    serve "$PWD/socket" env "${SERVER_ENVIRONMENT[@]}" mariadbd --no-defaults --user=root \
        --datadir="$PWD/data" --socket="$PWD/socket" --bind-address=127.0.0.1 --port="${address##*:}" \
        --skip-grant-tables --skip-name-resolve --innodb-log-file-size=32M "$@"
    mariadb --no-defaults --socket="$PWD/socket" -e '
        CREATE DATABASE shop; USE shop;
        CREATE TABLE stock (id INT PRIMARY KEY, count INT) SELECT seq AS id, 0 AS count FROM seq_1_to_2000'
    attach "$STARTED"
}

# mariadb_load QUERY TEXT_OF_THE_ANSWER OPTION...
mariadb_load() {
    measured "$address" --greeting --setup <(mysql_login) --request <(mysql_query "$1") --until "${@:2}"
}

mariadb_reads() { mariadb_load "SELECT 'found' FROM shop.stock WHERE id = 7" found "$@"; }
mariadb_writes() { mariadb_load 'UPDATE shop.stock SET count = count + 1 WHERE id = 7' 'Changed: 1' "$@"; }

# mariadb_hold FIRST SECOND LAST: a client that says nothing for 0.7 s before its last statement.
mariadb_hold() {
    meanwhile 0.4 mariadb_load "$3" '' --setup <(mysql_query "$1") --setup <(mysql_query "$2") --pause 700
}

scene_mariadb_healthy() {
    expect_no_finding
    mariadb_start
    mariadb_reads --clients 4 --each 300 --pause 4
    detach
}

scene_mariadb_pool_healthy() {
    expect_no_finding
    mariadb_start --thread-handling=pool-of-threads
    mariadb_reads --clients 8 --each 200 --pause 6
    detach
}

scene_mariadb_row_lock() {
    expect 'lock' 'client' 'ha_innobase|row_search|row_mysql|lock_wait|mysql_update'
    mariadb_start --innodb-flush-log-at-trx-commit=0
    mariadb_hold BEGIN 'UPDATE shop.stock SET count = 0 WHERE id = 7' COMMIT
    mariadb_writes --clients 4 --each 60 --pause 15
    detach
}

scene_mariadb_pool_table_lock() {
    expect 'MDL_' 'client'
    mariadb_start --thread-handling=pool-of-threads
    mariadb_hold 'USE shop' 'LOCK TABLES stock WRITE' 'UNLOCK TABLES'
    mariadb_reads --clients 4 --each 60 --pause 15
    detach
}

# A join that no index serves, now and then, over the Unix socket.
scene_mariadb_slow_query() {
    expect 'JOIN|sub_select' 'running|CPU|comput'
    never 'waits? for a lock'
    mariadb_start
    address=$PWD/socket
    mariadb_reads --clients 3 --each 100 --pause 8 --every 20 --rare <(mysql_query \
        "SELECT 'found', count(*) FROM shop.stock a, shop.stock b WHERE a.count + b.id = a.id * 3")
    detach
}

# One group of the pool serves all clients, so they queue behind a slow query.
scene_mariadb_pool_slow_query() {
    expect 'JOIN|sub_select' 'queue|behind'
    mariadb_start --thread-handling=pool-of-threads --thread-pool-size=1
    mariadb_reads --clients 4 --each 80 --pause 8 --every 20 --rare <(mysql_query \
        "SELECT 'found', count(*) FROM shop.stock a, shop.stock b WHERE a.id < 700 AND a.count + b.id = a.id * 3")
    detach
}

# Every commit is slow. Only one client commits, so that there is no other cause.
scene_mariadb_slow_sync() {
    expect 'f(data)?sync'
    with_slow_sync
    mariadb_start --innodb-flush-method=fsync
    mariadb_writes --each 60 --pause 2
    detach
}

readonly LDAP_SEARCH_DONE=$'\x65\x07\x0a\x01' LDAP_MODIFY_DONE=$'\x67\x07\x0a\x01'

# slapd_start ENTRIES THREADS
slapd_start() {
    address=127.0.0.1:$(free_port)
    mkdir data
    cat >slapd.conf <<END
include /etc/ldap/schema/core.schema
moduleload back_mdb
threads $2
allow update_anon
access to * by * write
database mdb
maxsize 500000000
suffix o=shop
directory $PWD/data
index objectClass,cn eq
END
    {
        printf 'dn: o=shop\nobjectClass: organization\n\n'
        seq "$1" | sed 's/.*/dn: cn=&,o=shop\nobjectClass: person\nsn: name&\n/'
    } | slapadd -q -f slapd.conf
    serve "$address" env "${SERVER_ENVIRONMENT[@]}" slapd -d 0 -f slapd.conf -h "ldap://$address"
    attach "$STARTED"
}

slapd_lookups() { measured "$address" --request <(ldap_search o=shop cn 7) --until "$LDAP_SEARCH_DONE" "$@"; }

scene_slapd_healthy() {
    expect_no_finding
    slapd_start 100 4
    slapd_lookups --clients 4 --each 300 --pause 4
    detach
}

scene_slapd_unindexed_search() {
    expect 'mdb_search|test_filter' 'running|CPU|comput'
    never 'waits? for a lock'
    slapd_start 100000 4
    slapd_lookups --clients 3 --each 100 --pause 8 --every 15 --rare <(ldap_search o=shop sn nobody)
    detach
}

# Writers that sync slowly occupy both threads of the pool, so lookups queue.
scene_slapd_full_pool() {
    expect 'f(data)?sync' 'queue|busy|pool|behind'
    with_slow_sync
    slapd_start 100 2
    meanwhile 0 measured "$address" --request <(ldap_replace cn=7,o=shop sn other) --until "$LDAP_MODIFY_DONE" \
        --clients 2 --each 30 --pause 1
    slapd_lookups --clients 8 --each 40 --pause 5
    detach
}

# Writers take turns at the database's one write lock, and each holds it through a slow sync.
scene_slapd_slow_sync() {
    expect 'f(data)?sync'
    with_slow_sync
    slapd_start 100 8
    measured "$address" --request <(ldap_replace cn=7,o=shop sn other) --until "$LDAP_MODIFY_DONE" \
        --clients 4 --each 20 --pause 2
    detach
}

dovecot_mail() { printf 'From sender@localhost Thu Jan  1 00:00:00 2015\nSubject: hello\n\nhello\n\n'; }

dovecot_start() {
    address=127.0.0.1:$(free_port)
    install -d -o nobody home
    dovecot_mail | install -o nobody -m 600 /dev/stdin home/inbox
    cat >dovecot.conf <<END
base_dir = $PWD/run
state_dir = $PWD/state
log_path = $PWD/dovecot.log
protocols = imap
listen = 127.0.0.1
ssl = no
mail_location = mbox:~/mail:INBOX=~/inbox
mbox_read_locks = flock
mbox_write_locks = flock
passdb {
  driver = static
  args = password=secret
}
userdb {
  driver = static
  args = uid=nobody gid=nogroup home=$PWD/home
}
service imap-login {
  inet_listener imap {
    port = ${address##*:}
  }
}
END
    serve "$address" dovecot -F -c "$PWD/dovecot.conf"
    local server=$STARTED
    dovecot_load unmeasured
    attach "$server"
}

# dovecot_load measured|unmeasured OPTION...
dovecot_load() {
    "$1" "$address" --greeting --setup <(printf 'a LOGIN reader secret\r\n') \
        --request <(printf 'b STATUS INBOX (MESSAGES)\r\n') --until 'b OK' "${@:2}"
}

scene_dovecot_healthy() {
    expect_no_finding
    dovecot_start
    dovecot_load measured --clients 2 --each 400 --pause 3
    detach
}

# A delivery, which is not recorded, keeps the mailbox locked for 0.7 s.
scene_dovecot_mailbox_lock() {
    expect 'flock|file lock|lock on'
    dovecot_start
    dovecot_mail >mail
    meanwhile 0.5 flock home/inbox sh -c 'cat mail >>home/inbox; sleep 0.7'
    dovecot_load measured --clients 3 --each 70 --pause 15
    detach
}
