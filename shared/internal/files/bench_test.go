package files

import (
	"fmt"
	"strings"
	"testing"
)

func BenchmarkRead(b *testing.B) {
	var items []string
	for i := range 5000 {
		for _, object := range objects {
			items = append(items, strings.Replace(object, "\n  name: ", fmt.Sprintf("\n  name: n%d-", i), 1))
		}
	}
	dump := list("", items...)
	for format, input := range map[string]string{"YAML": dump, "JSON": asJSON(dump)} {
		b.Run(format, func(b *testing.B) {
			b.SetBytes(int64(len(input)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := read(input); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
