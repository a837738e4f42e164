// Command shingle is an HBase-compatible Thrift server.
package main

import (
	"errors"
	"fmt"
	"os"
)

// version is replaced in a release build with -ldflags "-X main.version=...".
var version = "0.2.0"

// statusError ends the process with a status of its own, in place of 1.
type statusError struct {
	error
	status int
}

func main() {
	if err := newApp(serve).Run(fromHBaseStyle(os.Args)); err != nil {
		fmt.Fprintln(os.Stderr, "shingle:", err)
		if chosen, ok := errors.AsType[statusError](err); ok {
			os.Exit(chosen.status)
		}
		os.Exit(1)
	}
}
