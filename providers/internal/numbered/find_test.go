package numbered

import (
	"context"
	"errors"
	"flag"
	"maps"
	"os"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/unmoor/unmoor/providers"
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "2000"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// shelf is a list of ids that can change before each call.
type shelf struct {
	mu     sync.Mutex
	ids    []int64
	calls  int
	change func()
	broken map[int64]bool
}

func (s *shelf) call() (done func()) {
	s.mu.Lock()
	s.calls++
	if s.change != nil {
		s.change()
	}
	return s.mu.Unlock
}

func (s *shelf) collection(pageSize int) Collection[int64] {
	return Collection[int64]{
		Index: &Index{},
		List: List[int64]{
			PageSize: pageSize,
			ID:       func(id int64) int64 { return id },
			Page: func(_ context.Context, page, size int) ([]int64, int, error) {
				defer s.call()()
				n := len(s.ids)
				return slices.Clone(s.ids[min((page-1)*size, n):min(page*size, n)]), max(1, (n+size-1)/size), nil
			},
		},
		Get: func(_ context.Context, id int64) (int64, bool, error) {
			defer s.call()()
			if s.broken[id] {
				return 0, false, errors.New("broken")
			}
			return id, slices.Contains(s.ids, id), nil
		},
	}
}

func span(first, count int) (ids []int64) {
	for i := range count {
		ids = append(ids, int64(first+i))
	}
	return ids
}

// churning draws a list in any order, from which items vanish and into which
// new ones come, anywhere, before each call.
func churning(t *rapid.T) (s *shelf, initial []int64) {
	initial = rapid.Permutation(span(1, rapid.IntRange(0, 60).Draw(t, "size"))).Draw(t, "order")
	steps := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(-60, 60), 0, 6), 0, 20).Draw(t, "steps")
	s = &shelf{ids: slices.Clone(initial)}
	newest := int64(1000)
	s.change = func() {
		if len(steps) == 0 {
			return
		}
		for _, at := range steps[0] {
			if at < 0 && len(s.ids) > 0 {
				s.ids = slices.Delete(s.ids, -at%len(s.ids), -at%len(s.ids)+1)
			} else if at >= 0 {
				newest++
				s.ids = slices.Insert(s.ids, at%(len(s.ids)+1), newest)
			}
		}
		steps = steps[1:]
	}
	return s, initial
}

func TestFindNeverMissesWhatExistsThroughout(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, _ := churning(t)
		asked := span(1, rapid.IntRange(0, 80).Draw(t, "asked"))
		collection := s.collection(10)
		// Later reads go by where earlier ones saw the ids.
		for range 3 {
			found, err := collection.Find(context.Background(), asked, rapid.Bool().Draw(t, "wholeList"))
			if err != nil {
				t.Fatal(err)
			}
			for _, id := range asked {
				if _, seen := found.Items[id]; seen == found.Absent[id] || !seen && slices.Contains(s.ids, id) {
					t.Fatalf("id %d: seen %t, absent %t, in the list %v", id, seen, found.Absent[id], s.ids)
				}
			}
		}
	})
}

func TestAllIsCompleteOrFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, initial := churning(t)
		items, err := s.collection(10).All(context.Background())
		if errors.Is(err, ErrShifting) {
			return
		}
		for _, id := range initial {
			if _, seen := items[id]; !seen && slices.Contains(s.ids, id) {
				t.Fatalf("id %d is missing, with the error %v", id, err)
			}
		}
	})
}

func TestFindTakesTheCheaperWay(t *testing.T) {
	for name, test := range map[string]struct {
		size  int
		asked []int64
		calls int
	}{
		"nothing":                        {500, nil, 0},
		"one id, asked three times":      {500, []int64{400, 400, 400}, 1},
		"five ids in a hundred pages":    {5000, span(4000, 5), 6},
		"everything":                     {500, span(1, 500), 10},
		"everything and one missing":     {500, span(1, 501), 11},
		"500 missing, an empty account":  {0, span(1, 500), 1},
		"500 missing, an account of 500": {500, span(1000, 500), 19},
	} {
		t.Run(name, func(t *testing.T) {
			s := &shelf{ids: span(1, test.size)}
			if _, err := s.collection(50).Find(t.Context(), test.asked, false); err != nil || s.calls != test.calls {
				t.Errorf("%d calls and the error %v, want %d calls", s.calls, err, test.calls)
			}
		})
	}
}

func TestAFewIDsComeToCostOnlyTheirPages(t *testing.T) {
	for name, test := range map[string]struct {
		size  int
		asked []int64
		calls int
	}{
		"on one page":             {750, span(401, 5), 1},
		"on two pages":            {100, span(48, 5), 2},
		"each on its own page":    {750, []int64{1, 101, 201}, 3},
		"deleted from one page":   {40, span(38, 5), 1},
		"deleted from many pages": {750, span(748, 5), 3},
	} {
		s := &shelf{ids: span(1, test.size)}
		collection := s.collection(50)
		for range 16 {
			s.calls = 0
			if _, err := collection.Find(t.Context(), test.asked, false); err != nil {
				t.Fatal(err)
			}
		}
		if s.calls != test.calls {
			t.Errorf("%s: %d calls, want %d", name, s.calls, test.calls)
		}
	}
}

func TestOneFailingIDLeavesTheRest(t *testing.T) {
	s := &shelf{ids: span(1, 5000), broken: map[int64]bool{4001: true}}
	found, err := s.collection(50).Find(t.Context(), span(4001, 20), false)
	if _, seen := found.Items[4001]; err == nil || seen || len(found.Absent) > 0 || found.Items[4020] != 4020 {
		t.Errorf("found %v, absent %v, error %v", slices.Sorted(maps.Keys(found.Items)), found.Absent, err)
	}
}

func TestOnlyAUniqueNameResolves(t *testing.T) {
	names := map[int64]string{1: "one", 2: "twin", 3: "twin"}
	one, twin, nobody := providers.MachineNamed("one"), providers.MachineNamed("twin"), providers.MachineNamed("nobody")
	s := &shelf{ids: span(1, 3)}
	got, err := Machines(t.Context(), s.collection(2), providers.Query{Machines: []providers.MachineID{one, twin, nobody}}, func(id int64) providers.Machine {
		return providers.Machine{ID: Format[providers.MachineID](id), Name: names[id], State: providers.Stopped}
	})
	if err != nil || got[one].ID != "1" || got[twin].State != providers.Unknown || got[nobody].State != providers.Unknown {
		t.Errorf("Machines = %+v, %v", got, err)
	}
}
