// Built together with shop.go, it makes that a cgo program.
package main

// __attribute__((noinline)) int from_c(int x) { return x + 1; }
import "C"

func init() { sink = uint64(C.from_c(1)) }
