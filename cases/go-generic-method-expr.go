// A method expression of a generic type loses its dictionary.
// https://github.com/golang/go/issues/54911
// RUN: go build -o %t %s
// REQUIRES: version >= 1.18
// XFAIL[version == 1.18]: crash Value live at entry

package main

type Bag[K comparable] map[K]struct{}

func (b Bag[K]) Sealed() Bag[K] { return b }

func (b Bag[K]) Twin() Bag[K] { return Bag[K].Sealed(b) }

func main() {
	pantry := Bag[string]{"rice": {}}
	println(len(pantry))
}
