// Usage: gin_shop ADDRESS [TAX_ADDRESS STOCK_ADDRESS]. A Gin application.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"syscall"
	"time"

	"github.com/gin-gonic/gin"
)

func showItem(c *gin.Context) {
	c.JSON(http.StatusOK, gin.H{"sizes": make([]int, 100), "state": "served"})
}

func awaitNews(c *gin.Context) {
	time.Sleep(time.Second)
	c.String(http.StatusOK, "served")
}

func appendLedger(c *gin.Context) {
	file, err := os.OpenFile("ledger.csv", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	check(err)
	defer file.Close()
	check(syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	_, err = file.WriteString("sold\n")
	check(err)
	c.String(http.StatusOK, "served")
}

func ask(url string) {
	answer, err := http.Get(url)
	check(err)
	defer answer.Body.Close()
	_, err = io.Copy(io.Discard, answer.Body)
	check(err)
}

func checkOut(c *gin.Context) {
	ask("http://" + os.Args[3] + "/")
	ask("http://" + os.Args[2] + "/wait/" + c.Param("ms"))
	c.String(http.StatusOK, "served")
}

func writeMetrics() {
	for now := range time.Tick(200 * time.Millisecond) {
		check(os.WriteFile("metrics", []byte(now.String()), 0o644))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	gin.SetMode(gin.ReleaseMode)
	accessLog, err := os.Create("access.log")
	check(err)
	gin.DefaultWriter = accessLog
	go writeMetrics()
	shop := gin.Default()
	shop.GET("/", showItem)
	shop.GET("/poll", awaitNews)
	shop.GET("/sell", appendLedger)
	shop.GET("/checkout/:ms", checkOut)
	check(shop.Run(os.Args[1]))
}
