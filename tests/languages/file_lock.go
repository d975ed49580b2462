// One goroutine waits in flock for another, which sleeps.
package main

import (
	"os"
	"syscall"
	"time"
)

// The compiler inlines this.
func lock(file *os.File) {
	syscall.Flock(int(file.Fd()), syscall.LOCK_EX) // flock
}

func main() {
	first, _ := os.Create("file.lock")
	second, _ := os.Create("file.lock")
	syscall.Flock(int(first.Fd()), syscall.LOCK_EX)
	go func() {
		time.Sleep(250 * time.Millisecond)
		first.Close()
	}()
	lock(second) // caller
}
