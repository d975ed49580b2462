#!/usr/bin/perl
# A shop on Mojolicious, with a long poll, a stream of events and an export that blocks its loop.
use strict;
use warnings;
use Mojolicious::Lite -signatures;

get '/' => { text => 'served' };

get '/poll' => sub ($c) {
    $c->render_later;
    Mojo::IOLoop->timer( 1 => sub { $c->render( text => 'served' ) } );
};

get '/events' => sub ($c) {
    $c->res->headers->content_type('text/event-stream');
    $c->write;
    my $ticker = Mojo::IOLoop->recurring( 0.25 => sub { $c->write("data: tick\n\n") } );
    $c->on( finish => sub { Mojo::IOLoop->remove($ticker) } );
};

get '/export' => sub ($c) {
    system 'gzip', '--keep', '--force', 'orders.csv';
    $c->render( text => 'served' );
};

app->start;
