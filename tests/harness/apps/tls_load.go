// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

// Command tls_load runs keep-alive clients against the address in its argument. It prints "warm" when each
// has had a reply, and the outcome as JSON when all have ended. The end of its input ends them.
package main

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	protocol = flag.String("protocol", "http/1.1", "http/1.1 or h2")
	clients  = flag.Int("clients", 32, "how many, each with a connection of its own")
	workMs   = flag.Int("work", 100, "the most milliseconds that a request takes")
	size     = flag.Int("size", 0, "the most bytes that follow the id in a body")
	seed     = flag.Int64("seed", 0, "for the times and the bodies")
	version  = flag.Int("version", tls.VersionTLS13, "of TLS, as on the wire")
	patience = flag.Duration("patience", 20*time.Second, "how long a request may take")
)

var stopping atomic.Bool

var outcome struct {
	sync.Mutex
	Answered, Failed, Damaged, Errors []string
	Refused                           int
}

// net/http sends a POST again only if the server cannot have run it, as after a GOAWAY.
func post(client *http.Client, url, body string) (string, error) {
	response, err := client.Post(url, "text/plain", strings.NewReader(body))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || (response.ProtoMajor == 2) != (*protocol == "h2") {
		return "", fmt.Errorf("%s %s", response.Proto, response.Status)
	}
	echo, err := io.ReadAll(response.Body)
	return string(echo), err
}

// record returns whether the client goes on.
func record(id string, isIntact bool, err error) bool {
	outcome.Lock()
	defer outcome.Unlock()
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		outcome.Refused++
	case err != nil:
		outcome.Failed = append(outcome.Failed, id)
		outcome.Errors = append(outcome.Errors, err.Error())
	case !isIntact:
		outcome.Failed = append(outcome.Failed, id)
		outcome.Damaged = append(outcome.Damaged, id)
	default:
		outcome.Answered = append(outcome.Answered, id)
		return true
	}
	return false
}

func run(number int, warm chan<- bool) {
	chance := rand.New(rand.NewSource(*seed<<16 + int64(number)))
	client := &http.Client{Timeout: *patience, Transport: &http.Transport{
		ForceAttemptHTTP2: *protocol == "h2",
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true,
			MinVersion: uint16(*version), MaxVersion: uint16(*version)},
	}}
	defer client.CloseIdleConnections()
	for serial, goesOn := 0, true; goesOn && !stopping.Load(); serial++ {
		filler := make([]byte, chance.Intn(*size/2+1))
		chance.Read(filler)
		id := fmt.Sprintf("%d-%d-%d", *seed, number, serial)
		body := fmt.Sprintf("%s:%x", id, filler)
		echo, err := post(client, fmt.Sprintf("https://%s/work?%d", flag.Arg(0), chance.Intn(*workMs+1)), body)
		goesOn = record(id, echo == body, err)
		if serial == 0 {
			warm <- goesOn
		}
	}
}

func main() {
	flag.Parse()
	go func() {
		io.Copy(io.Discard, os.Stdin)
		stopping.Store(true)
	}()
	var running sync.WaitGroup
	warm := make(chan bool, *clients)
	for number := 0; number < *clients; number++ {
		running.Add(1)
		go func(number int) {
			defer running.Done()
			run(number, warm)
		}(number)
	}
	allAreWarm := true
	for number := 0; number < *clients; number++ {
		allAreWarm = <-warm && allAreWarm
	}
	if allAreWarm {
		fmt.Println("warm")
	} else {
		stopping.Store(true)
	}
	running.Wait()
	json.NewEncoder(os.Stdout).Encode(&outcome)
}
