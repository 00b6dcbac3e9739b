package gcpfront

// mask is a parsed "fields" parameter. An empty mask selects everything.
type mask map[string]mask

// selectFields gives a partial response, so that a field which the client
// forgot to ask for is as absent here as it would be at Google.
func selectFields(reply object, fields string) any {
	root := mask{}
	groups := []mask{root}
	at, name := root, ""
	for _, c := range fields + "," {
		if c != '/' && c != '(' && c != ')' && c != ',' {
			name += string(c)
			continue
		}
		if name != "" {
			if at[name] == nil {
				at[name] = mask{}
			}
			at, name = at[name], ""
		}
		switch c {
		case '(':
			groups = append(groups, at)
		case ')':
			groups = groups[:max(len(groups)-1, 1)]
		case ',':
			at = groups[len(groups)-1]
		}
	}
	return root.apply(reply)
}

func (m mask) apply(value any) any {
	if len(m) == 0 {
		return value
	}
	switch value := value.(type) {
	case []object:
		selected := make([]any, len(value))
		for i, item := range value {
			selected[i] = m.apply(item)
		}
		return selected
	case object:
		selected := object{}
		for key, field := range value {
			if inner, ok := m[key]; ok {
				selected[key] = inner.apply(field)
			} else if inner, ok := m["*"]; ok {
				selected[key] = inner.apply(field)
			}
		}
		return selected
	}
	return value
}
