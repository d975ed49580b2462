#!/usr/bin/perl
# /wait/MS sleeps. /balance and /audit both lock the ledger, and /audit keeps it for 250 ms.
use strict;
use warnings;
use Fcntl       qw(LOCK_EX);
use Time::HiRes qw(sleep);

sub with_ledger {
    my ($seconds) = @_;
    open my $ledger, '>>', 'ledger' or die "cannot open the ledger: $!\n";
    flock $ledger, LOCK_EX;
    sleep $seconds if $seconds;
    return close $ledger;
}

sub {
    my ( undef, $action, $milliseconds ) = split m{/}, shift->{PATH_INFO};
    $action //= q{};
    sleep $milliseconds / 1000 if $action eq 'wait';
    with_ledger(0)             if $action eq 'balance';
    with_ledger(0.25)          if $action eq 'audit';
    return [ 200, [ 'Content-Length' => 6 ], ['served'] ];
};
