// Serves one small page on the port that is given last. A number before it is how many goroutines
// wait meanwhile, as those of idle connections would.
package main

import (
	"io"
	"net/http"
	"os"
	"strconv"
)

func main() {
	if len(os.Args) > 2 {
		count, _ := strconv.Atoi(os.Args[1])
		for i := 0; i < count; i++ {
			go func(mailbox chan string) { <-mailbox }(make(chan string))
		}
	}
	page := func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "ok\n") }
	panic(http.ListenAndServe("127.0.0.1:"+os.Args[len(os.Args)-1], http.HandlerFunc(page)))
}
