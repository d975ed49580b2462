#!/usr/bin/perl
# Usage: peer.pl reserve|work|retain 127.0.0.1:PORT
# A worker for beanstalkd, a worker for Gearman, or a client that fills Mosquitto with retained messages.
use strict;
use warnings;
use IO::Socket::INET;
use Socket      qw(IPPROTO_TCP TCP_NODELAY);
use Time::HiRes qw(sleep);

my ( $role, $address ) = @ARGV;
my $server = IO::Socket::INET->new($address) or die "cannot connect: $!\n";
$server->setsockopt( IPPROTO_TCP, TCP_NODELAY, 1 );

sub reserve {
    while ( print {$server} "reserve\r\n" ) {
        my ($id) = ( <$server> // q{} ) =~ /^RESERVED (\d+)/ or last;
        <$server>;
        sleep 0.005;
        print {$server} "delete $id\r\n";
        <$server>;
    }
    return;
}

sub tell_gearman {
    my ( $type, $data ) = @_;
    return print {$server} pack 'a4 N N/a*', "\0REQ", $type, $data // q{};
}

sub work {
    my ( $can_do, $pre_sleep, $grab_job, $no_job, $job_assign, $work_complete ) = ( 1, 4, 9, 10, 11, 13 );
    tell_gearman( $can_do, 'resize' );
    tell_gearman($grab_job);
    while ( read $server, my $header, 12 ) {
        my ( $type, $size ) = unpack 'x4 N N', $header;
        read $server, my $body, $size;
        if ( $type == $job_assign ) {
            my ( $handle, undef, $picture ) = split /\0/, $body;
            sleep 0.3 if $picture eq 'poster';
            tell_gearman( $work_complete, "$handle\0served" );
        }
        tell_gearman( $type == $no_job ? $pre_sleep : $grab_job );
    }
    return;
}

sub retain {
    print {$server} pack 'C C/a*', 0x10, pack 'n/a* C C n n', 'MQTT', 4, 2, 60, 0;
    for my $site ( 1 .. 500 ) {
        print {$server} map { pack 'C C/a*', 0x31, pack 'n/a* a*', "site/$site/$_", 'x' x 100 } 1 .. 400;
    }
    print {$server} pack 'C C', 0xC0, 0;
    return read $server, my $answers, 6;
}

my %roles = ( reserve => \&reserve, work => \&work, retain => \&retain );
$roles{$role}->();
