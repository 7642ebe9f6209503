package manifest

// Finalizer keeps a custom resource until pulsync has deleted or released what it declared.
const Finalizer = "pulsync.io/finalizer"

// The types of a custom resource's conditions.
const (
	// ConditionReady is true when all that the resource declares is applied.
	ConditionReady = "Ready"
	// ConditionValueRetained is true when an omitted policy could not be read, so that the broker may still hold it.
	ConditionValueRetained = "ValueMayBeRetained"
)
