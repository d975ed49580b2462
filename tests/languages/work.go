// A pool of goroutines that parse, compress and wait a little, as a service's do.
package main

import (
	"compress/zlib"
	"encoding/json"
	"io"
	"sync"
	"time"
)

func handle(order []map[string]int, packer *zlib.Writer) {
	text, _ := json.Marshal(order)
	json.Unmarshal(text, new([]map[string]int))
	time.Sleep(time.Millisecond)
	packer.Write(text)
}

func main() {
	var order []map[string]int
	for i := 0; i < 300; i++ {
		order = append(order, map[string]int{"item": i * i, "count": i})
	}
	var workers sync.WaitGroup
	for worker := 0; worker < 8; worker++ {
		workers.Add(1)
		go func() {
			defer workers.Done()
			packer := zlib.NewWriter(io.Discard)
			for i := 0; i < 250; i++ {
				handle(order, packer)
			}
		}()
	}
	workers.Wait()
}
