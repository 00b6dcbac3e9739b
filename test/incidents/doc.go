// Package incidents tests the diagnosis on states from public bug reports, each
// beside a healthy twin, on every cloud. It also writes the files in examples/.
package incidents
