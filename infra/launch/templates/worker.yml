pulsarFunctionsNamespace: public/functions
functionMetadataTopicName: metadata
functionAssignmentTopicName: assignments
clusterCoordinationTopicName: coordinate
schedulerClassName: org.apache.pulsar.functions.worker.scheduler.RoundRobinScheduler
failureCheckFreqMs: 30000
instanceLivenessCheckFreqMs: 30000
topicCompactionFrequencySec: 1800
functionRuntimeFactoryClassName: org.apache.pulsar.functions.runtime.thread.ThreadRuntimeFactory
functionRuntimeFactoryConfigs: {threadGroupName: functions}
additionalEnabledFunctionsUrlPatterns: ['file:.*', 'http://(127\.0\.0\.1|localhost)(:\d+)?/.*']
additionalEnabledConnectorUrlPatterns: ['file:.*', 'http://(127\.0\.0\.1|localhost)(:\d+)?/.*']
