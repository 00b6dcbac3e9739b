package contract

import (
	"go/ast"
	"go/build"
	goparser "go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"testing"
)

// SDKConstants returns the values of an SDK's string constants of one type, read
// from its source. A test can then fail when an upgrade brings a new state or code.
func SDKConstants(t *testing.T, importPath, file, typeName string) (values []string) {
	t.Helper()
	pkg, err := build.Import(importPath, ".", build.FindOnly)
	if err != nil {
		t.Fatal(err)
	}
	source, err := goparser.ParseFile(token.NewFileSet(), filepath.Join(pkg.Dir, file), nil, goparser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(source) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || len(spec.Values) != 1 {
			continue
		}
		kind, named := spec.Type.(*ast.Ident)
		if literal, ok := spec.Values[0].(*ast.BasicLit); ok && named && kind.Name == typeName {
			value, _ := strconv.Unquote(literal.Value)
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		t.Fatalf("%s has no constant of the type %s", file, typeName)
	}
	return values
}

// CoversStates fails unless the description has a verdict on each of the SDK's states.
func (c Cloud) CoversStates(t *testing.T, states []string) {
	t.Helper()
	for _, state := range states {
		if _, described := c.States[state]; !described {
			t.Errorf("the SDK has the state %q, and the description no verdict on it", state)
		}
	}
}
