package bulk

import (
	"slices"
	"strconv"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

func logOf(namespace string) string { return "persistent://" + namespace + "/" + policy.ChangeEvents }

// logsAmong picks the system topic, or its partitions, from a listing.
func logsAmong(topics []string, namespace string) []string {
	log := logOf(namespace)
	return slices.DeleteFunc(slices.Clone(topics), func(topic string) bool {
		parent, _ := splitPartition(topic)
		return parent != log
	})
}

// splitPartition gives a partition's topic and index, or a topic's own name and -1.
// The broker writes no leading zeros, so a name that has them counts for no partition.
func splitPartition(name string) (topic string, index int) {
	topic, digits := resource.CutPartition(name)
	if index, err := strconv.Atoi(digits); err == nil && strconv.Itoa(index) == digits {
		return topic, index
	}
	return name, -1
}

// countTopics takes the partitions of a topic for one.
func countTopics(listed []string) (count int) {
	for _, name := range listed {
		if _, index := splitPartition(name); index <= 0 {
			count++
		}
	}
	return count
}

// countPartitions gives 0 for a plain topic. It leaves out a topic on which the listings
// disagree, and one with a gap in its partitions, as the deletion of idle ones leaves.
func countPartitions(topics, partitioned []string) map[string]int32 {
	indices := map[string][]int{}
	for _, name := range topics {
		topic, index := splitPartition(name)
		indices[topic] = append(indices[topic], index)
	}
	counts := map[string]int32{}
	for _, topic := range partitioned {
		if found := indices[topic]; len(found) > 0 && slices.Min(found) == 0 && slices.Max(found) == len(found)-1 {
			counts[topic] = int32(len(found))
		}
		delete(indices, topic)
	}
	for topic, found := range indices {
		if slices.Equal(found, []int{-1}) {
			counts[topic] = 0
		}
	}
	return counts
}
