# shellcheck shell=bash
# Each function prints one request, for `load`. Binary ones are put together in hexadecimal.

hex() { printf %s "$1" | basenc --base16 --wrap=0; }
unhex() { printf %s "$@" | basenc --base16 --decode; }

# After this the server closes, so it goes with --reconnect.
http_get() { printf 'GET %s HTTP/1.0\r\nHost: localhost\r\n\r\n' "$1"; }

http_get_keeping() { printf 'GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n' "$1"; }

# mysql_packet SEQUENCE HEX, of less than 256 bytes.
mysql_packet() { unhex "$(printf %02X0000%02X $((${#2} / 2)) "$1")" "$2"; }

# Capabilities, the largest packet, a character set, padding, the user and an empty password.
mysql_login() { mysql_packet 1 "018200000000000121$(printf %046d 0)$(hex root)0000"; }

mysql_query() { mysql_packet 0 "03$(hex "$1")"; }

# postgres_message TYPE HEX
postgres_message() { unhex "$(hex "$1")" "$(printf %08X $((${#2} / 2 + 4)))" "$2"; }

postgres_login() { postgres_message '' "00030000$(hex user)00$(hex postgres)0000"; }

postgres_query() { postgres_message Q "$(hex "$1")00"; }

# fastcgi_record TYPE HEX
fastcgi_record() { unhex "$(printf 01%02X0001%04X0000 "$1" $((${#2} / 2)))" "$2"; }

fastcgi_pair() { printf %02X%02X%s ${#1} ${#2} "$(hex "$1$2")"; }

# fastcgi_get SCRIPT: the beginning, the parameters, their end, and the end of the input.
fastcgi_get() {
    fastcgi_record 1 0001000000000000
    fastcgi_record 4 "$(fastcgi_pair REQUEST_METHOD GET)$(fastcgi_pair SCRIPT_FILENAME "$1")"
    fastcgi_record 4 ''
    fastcgi_record 5 ''
}

# ber TAG HEX, of less than 128 bytes.
ber() { printf %s%02X%s "$1" $((${#2} / 2)) "$2"; }

ber_text() { ber 04 "$(hex "$1")"; }

ldap_message() { unhex "$(ber 30 "020101$1")"; }

# ldap_search BASE ATTRIBUTE VALUE: in the whole subtree, without limits.
ldap_search() {
    ldap_message "$(ber 63 "$(ber_text "$1")0A01020A0100020100020100010100$(ber A3 "$(ber_text "$2")$(ber_text "$3")")3000")"
}

# ldap_replace ENTRY ATTRIBUTE VALUE
ldap_replace() {
    local attribute
    attribute=$(ber 30 "$(ber_text "$2")$(ber 31 "$(ber_text "$3")")")
    ldap_message "$(ber 66 "$(ber_text "$1")$(ber 30 "$(ber 30 "0A0102$attribute")")")"
}
