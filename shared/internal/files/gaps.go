package files

import (
	"fmt"

	"github.com/unmoor/unmoor/internal/base/text"
)

// gaps is what the input held and the snapshot lacks. The report lists it under NOT CHECKED.
type gaps struct {
	notes []string
	// unlisted counts the notes past mostNotes.
	unlisted   int
	passedOver int
}

const mostNotes, longestNote = 20, 500

func (g *gaps) note(file string, fault error) {
	if len(g.notes) == mostNotes {
		g.unlisted++
		return
	}
	g.notes = append(g.notes, text.Shorten(file, longestNote)+": "+text.Shorten(fault.Error(), longestNote))
}

// unread is for Snapshot.Unread, whose keys give the order.
func (g *gaps) unread() map[string]string {
	if len(g.notes) == 0 && g.passedOver == 0 {
		return nil
	}
	unread := map[string]string{}
	for i, note := range g.notes {
		unread[fmt.Sprintf("files: %02d", i)] = note
	}
	if g.unlisted > 0 {
		unread["files: more"] = fmt.Sprintf("%d more that could not be read", g.unlisted)
	}
	if g.passedOver > 0 {
		unread["files: passed over"] = g.foreign()
	}
	return unread
}

func (g *gaps) foreign() string {
	return text.Count(g.passedOver, "file") + " with no Kubernetes object, passed over"
}

// explain adds the likeliest reason why nothing was found.
func (g *gaps) explain(err error) error {
	switch {
	case len(g.notes) > 0:
		return fmt.Errorf("%w; %s", err, g.notes[0])
	case g.passedOver > 0:
		return fmt.Errorf("%w; %s", err, g.foreign())
	}
	return err
}
