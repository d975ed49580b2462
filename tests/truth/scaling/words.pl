# Splits text into words on four threads, which allocates for every word.
use strict;
use warnings;
use threads;

sub split_lines {
    my $line  = join ' ', map { 'w' x ( 20 + $_ ) } 1 .. 100;
    my $count = 0;
    for ( 1 .. 8000 ) {
        my @words = split / /, $line;
        $count += @words;
    }
    return $count;
}

$_->join for map { threads->create( \&split_lines ) } 1 .. 4;
