package bulk

import (
	"slices"
	"strconv"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

func systemTopicOf(namespace string) string {
	return "persistent://" + namespace + "/" + policy.ChangeEvents
}

// systemTopicPartitions picks the system topic, or its partitions, from a listing.
func systemTopicPartitions(topics []string, namespace string) []string {
	systemTopic := systemTopicOf(namespace)
	return slices.DeleteFunc(slices.Clone(topics), func(topic string) bool {
		parent, _ := splitPartition(topic)
		return parent != systemTopic
	})
}

// splitPartition returns a partition's topic and index, or the name itself and -1 if it is no partition. The broker writes no leading
// zeros, so a name that has them is not a partition.
func splitPartition(name string) (topic string, index int) {
	topic, digits := resource.CutPartition(name)
	if index, err := strconv.Atoi(digits); err == nil && strconv.Itoa(index) == digits {
		return topic, index
	}
	return name, -1
}

// countTopics counts the topics in a listing. A partitioned topic counts once.
func countTopics(listed []string) (count int) {
	for _, name := range listed {
		if _, index := splitPartition(name); index <= 0 {
			count++
		}
	}
	return count
}

// countPartitions returns each topic's number of partitions, which is 0 for a non-partitioned topic. It omits a topic on which the two
// listings disagree, and one with a gap in its partitions, which the deletion of inactive partitions can cause.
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
