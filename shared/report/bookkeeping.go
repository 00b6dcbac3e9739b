package report

// Bookkeeping reports whether the write only keeps or removes a note of unmoor's own.
func (t ActionType) Bookkeeping() bool {
	switch t {
	case NoteHolder, ForgetHolder, RemoveDetachClaim, RemoveAnnotation, RemoveLabel, DeleteRecord, CloseFence:
		return true
	}
	return false
}
