package manifest

// OffloadPolicies says when and where data moves to tiered storage. The names are the broker's.
type OffloadPolicies struct {
	// The size of a topic above which its data is offloaded. 0 is at once, and -1 never.
	ManagedLedgerOffloadThresholdInBytes *int64 `json:"managedLedgerOffloadThresholdInBytes,omitempty" min:"-1"`
	// The age above which data is offloaded. 0 is at once, and -1 never.
	ManagedLedgerOffloadThresholdInSeconds *int64 `json:"managedLedgerOffloadThresholdInSeconds,omitempty" min:"-1"`
	// How long offloaded data stays on the bookies too.
	ManagedLedgerOffloadDeletionLagInMillis *int64 `json:"managedLedgerOffloadDeletionLagInMillis,omitempty" min:"-1"`
	// The driver, such as aws-s3, google-cloud-storage, azureblob or filesystem. Only a namespace's thresholds and lag can do without it.
	ManagedLedgerOffloadDriver *string `json:"managedLedgerOffloadDriver,omitempty"`
	// Where the brokers keep their offloaders.
	OffloadersDirectory *string `json:"offloadersDirectory,omitempty"`
	// Where data that is in both places is read: BOOKKEEPER_FIRST or TIERED_STORAGE_FIRST.
	ManagedLedgerOffloadedReadPriority *string `json:"managedLedgerOffloadedReadPriority,omitempty"`
	// The threads that offload.
	ManagedLedgerOffloadMaxThreads *int32 `json:"managedLedgerOffloadMaxThreads,omitempty" min:"0"`
	// The threads that read offloaded data.
	ManagedLedgerOffloadReadThreads *int32 `json:"managedLedgerOffloadReadThreads,omitempty" min:"0"`
	// The rounds of entries that are read ahead.
	ManagedLedgerOffloadPrefetchRounds *int32 `json:"managedLedgerOffloadPrefetchRounds,omitempty" min:"0"`
	// The bucket, for any driver.
	ManagedLedgerOffloadBucket *string `json:"managedLedgerOffloadBucket,omitempty"`
	// The region, for any driver.
	ManagedLedgerOffloadRegion *string `json:"managedLedgerOffloadRegion,omitempty"`
	// The endpoint, for any driver.
	ManagedLedgerOffloadServiceEndpoint *string `json:"managedLedgerOffloadServiceEndpoint,omitempty"`
	// The size of an uploaded block, for any driver.
	ManagedLedgerOffloadMaxBlockSizeInBytes *int32 `json:"managedLedgerOffloadMaxBlockSizeInBytes,omitempty" min:"0"`
	// The size of the read buffer, for any driver.
	ManagedLedgerOffloadReadBufferSizeInBytes *int32 `json:"managedLedgerOffloadReadBufferSizeInBytes,omitempty" min:"0"`
	// Further settings of the driver.
	ManagedLedgerExtraConfigurations map[string]string `json:"managedLedgerExtraConfigurations,omitempty"`
	// The S3 bucket.
	S3ManagedLedgerOffloadBucket *string `json:"s3ManagedLedgerOffloadBucket,omitempty"`
	// The S3 region.
	S3ManagedLedgerOffloadRegion *string `json:"s3ManagedLedgerOffloadRegion,omitempty"`
	// The S3 endpoint.
	S3ManagedLedgerOffloadServiceEndpoint *string `json:"s3ManagedLedgerOffloadServiceEndpoint,omitempty"`
	// The size of a block uploaded to S3.
	S3ManagedLedgerOffloadMaxBlockSizeInBytes *int32 `json:"s3ManagedLedgerOffloadMaxBlockSizeInBytes,omitempty" min:"0"`
	// The size of the buffer for reading from S3.
	S3ManagedLedgerOffloadReadBufferSizeInBytes *int32 `json:"s3ManagedLedgerOffloadReadBufferSizeInBytes,omitempty" min:"0"`
	// The id of the access key. "[redacted]" keeps the one that the broker holds.
	S3ManagedLedgerOffloadCredentialID *string `json:"s3ManagedLedgerOffloadCredentialId,omitempty"`
	// The secret of the access key. "[redacted]" keeps the one that the broker holds.
	S3ManagedLedgerOffloadCredentialSecret *string `json:"s3ManagedLedgerOffloadCredentialSecret,omitempty"`
	// The role to assume.
	S3ManagedLedgerOffloadRole *string `json:"s3ManagedLedgerOffloadRole,omitempty"`
	// The name of the assumed role's session.
	S3ManagedLedgerOffloadRoleSessionName *string `json:"s3ManagedLedgerOffloadRoleSessionName,omitempty"`
	// The Cloud Storage bucket.
	GCSManagedLedgerOffloadBucket *string `json:"gcsManagedLedgerOffloadBucket,omitempty"`
	// The Cloud Storage region.
	GCSManagedLedgerOffloadRegion *string `json:"gcsManagedLedgerOffloadRegion,omitempty"`
	// The size of a block uploaded to Cloud Storage.
	GCSManagedLedgerOffloadMaxBlockSizeInBytes *int32 `json:"gcsManagedLedgerOffloadMaxBlockSizeInBytes,omitempty" min:"0"`
	// The size of the buffer for reading from Cloud Storage.
	GCSManagedLedgerOffloadReadBufferSizeInBytes *int32 `json:"gcsManagedLedgerOffloadReadBufferSizeInBytes,omitempty" min:"0"`
	// The path of the service account's key on the brokers.
	GCSManagedLedgerOffloadServiceAccountKeyFile *string `json:"gcsManagedLedgerOffloadServiceAccountKeyFile,omitempty"`
	// The path of the Hadoop profile on the brokers.
	FileSystemProfilePath *string `json:"fileSystemProfilePath,omitempty"`
	// The file system's address.
	FileSystemURI *string `json:"fileSystemURI,omitempty"`
	// Has no effect. Use managedLedgerOffloadThresholdInBytes.
	ManagedLedgerOffloadAutoTriggerSizeThresholdBytes *int64 `json:"managedLedgerOffloadAutoTriggerSizeThresholdBytes,omitempty"`
	// Has no effect.
	ManagedLedgerOffloadDriverMetadata map[string]string `json:"managedLedgerOffloadDriverMetadata,omitempty"`
}
