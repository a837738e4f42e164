// Package siege holds one test: a real server, with all the ways of wearing it down at once, must go on serving
// an ordinary client within its memory limit. `make siege` runs it at full size.
package siege
