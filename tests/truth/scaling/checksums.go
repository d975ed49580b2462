// Hands numbers to workers through a channel, so many at a time as the argument says.
package main

import (
	"os"
	"strconv"
	"sync"
)

const numbers = 2000000

func work(batches chan int, size int, done *sync.WaitGroup) {
	var sum uint64
	for first := range batches {
		for i := 0; i < 40*size; i++ {
			sum = sum*31 + uint64(first+i)
		}
	}
	println(sum)
	done.Done()
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	batches := make(chan int)
	var done sync.WaitGroup
	for i := 0; i < 4; i++ {
		done.Add(1)
		go work(batches, size, &done)
	}
	for first := 0; first < numbers; first += size {
		batches <- first
	}
	close(batches)
	done.Wait()
}
