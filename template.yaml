AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: pulsync keeps Apache Pulsar as Git and Kubernetes declare it. See docs/lambda.md.

Metadata:
  cfn-lint:
    config:
      # Globals give each reconciler an !If on the very condition that deploys it.
      ignore_checks: [W1028]

Parameters:
  AdminUrl:
    Type: String
    Default: ""
    Description: The cluster's admin API. Leave it empty if the configuration file lists the connections.
  BrokerUrl:
    Type: String
    Default: ""
    Description: The cluster's binary protocol. It is looked up if empty.
  SystemNamespace:
    Type: String
    Default: pulsync/system
    Description: The namespace of the ledger and the outcome events.
  Concurrency:
    Type: String
    Default: ""
    AllowedPattern: "([1-9][0-9]*)?"
    Description: How many admin requests a run has in flight at most. Empty is 16.
  RequestsPerSecond:
    Type: String
    Default: ""
    AllowedPattern: "([1-9][0-9]*)?"
    Description: How many admin requests a run sends in a second at most. Empty is no limit.
  SourceName:
    Type: String
    Default: default
    Description: The name of the source at GitUrl. The ledger knows it by this name, so keep it.
  GitUrl:
    Type: String
    Default: ""
    Description: The repository, without credentials. Leave it empty if the configuration file lists the sources.
  GitBranch:
    Type: String
    Default: main
    Description: The branch to follow.
  GitPath:
    Type: String
    Default: ""
    Description: The folder of the manifests. Empty is the root.
  Forge:
    Type: String
    Default: github
    Description: The forge that sends the webhook.
  ForgeUrl:
    Type: String
    Default: ""
    Description: The root of the forge's API, if GitUrl does not imply it.
  ForgeRepository:
    Type: String
    Default: ""
    Description: The repository's path on the forge, if GitUrl does not imply it.
  Drift:
    Type: String
    Default: repair
    AllowedValues: [repair, report]
    Description: What a sweep does about changes that were made on the broker, for every source that does not say.
  WebhookSecretArn:
    Type: String
    AllowedPattern: "arn:[-a-z]+:secretsmanager:.+"
    Description: 'A secret like {"webhook-secret": "..."}, with "previous-webhook-secret" too during a rotation. Only the webhook can read it.'
  PulsarSecretArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[-a-z]+:secretsmanager:.+)?"
    Description: 'A secret like {"token": "...", "ca": "..."}. Only gitpush and crchange can read it.'
  GitSecretArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[-a-z]+:secretsmanager:.+)?"
    Description: 'A secret like {"git-token": "...", "forge-token": "...", "git-signing-keys": "..."}, each optional. Only gitpush can read it.'
  KubernetesSecretArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[-a-z]+:secretsmanager:.+)?"
    Description: 'A secret like {"kubeconfig": "..."}. Giving it deploys crchange, and only that can read it.'
  ConfigSecretArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[-a-z]+:secretsmanager:.+)?"
    Description: A secret whose text is the configuration file. Every function can read it, so keep credentials out of it.
  SecretsKeyArn:
    Type: String
    Default: ""
    Description: The KMS key of the secrets, if it is not the default one.
  GitSources:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether to deploy gitpush. Say false if every source is in Kubernetes.
  SweepSchedule:
    Type: String
    Default: rate(15 minutes)
    Description: How often to check for drift. Leave time for a whole sweep of the largest source.
  ReconcilerMemory:
    Type: Number
    Default: 1024
    MinValue: 256
    MaxValue: 10240
    Description: Megabytes for gitpush and crchange.
  SubnetIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Subnets for gitpush and crchange, if Pulsar is in a VPC.
  SecurityGroupIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Security groups to go with the subnets.
  AlarmTopicArn:
    Type: String
    Default: ""
    Description: An SNS topic for the alarms.
  LogRetentionDays:
    Type: Number
    Default: 30
    Description: How long logs are kept.

Rules:
  SomethingReconciles:
    RuleCondition: !Equals [!Ref GitSources, "false"]
    Assertions:
      - Assert: !Not [!Equals [!Ref KubernetesSecretArn, ""]]
        AssertDescription: Without Git sources, give KubernetesSecretArn.
  ClusterAndSourceAreNamed:
    RuleCondition: !Equals [!Ref ConfigSecretArn, ""]
    Assertions:
      - Assert: !And [!Not [!Equals [!Ref AdminUrl, ""]], !Not [!Equals [!Ref GitUrl, ""]]]
        AssertDescription: Give AdminUrl and GitUrl, or ConfigSecretArn.

Conditions:
  HasGit: !Equals [!Ref GitSources, "true"]
  HasKubernetes: !Not [!Equals [!Ref KubernetesSecretArn, ""]]
  HasConfigSecret: !Not [!Equals [!Ref ConfigSecretArn, ""]]
  HasPulsarSecret: !Not [!Equals [!Ref PulsarSecretArn, ""]]
  HasGitSecret: !Not [!Equals [!Ref GitSecretArn, ""]]
  HasSecretsKey: !Not [!Equals [!Ref SecretsKeyArn, ""]]
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]
  InVpc: !Not [!Equals [!Join ["", !Ref SubnetIds], ""]]

Globals:
  Function:
    Runtime: provided.al2023
    Architectures: [arm64]
    Handler: bootstrap
    CodeUri: .
    Environment:
      Variables:
        PULSYNC_ADMIN_URL: !Ref AdminUrl
        PULSYNC_BROKER_URL: !Ref BrokerUrl
        PULSYNC_SYSTEM_NAMESPACE: !Ref SystemNamespace
        PULSYNC_CONCURRENCY: !Ref Concurrency
        PULSYNC_REQUESTS_PER_SECOND: !Ref RequestsPerSecond
        PULSYNC_SOURCE: !Ref SourceName
        PULSYNC_GIT_URL: !Ref GitUrl
        PULSYNC_GIT_BRANCH: !Ref GitBranch
        PULSYNC_GIT_PATH: !Ref GitPath
        PULSYNC_FORGE: !Ref Forge
        PULSYNC_FORGE_URL: !Ref ForgeUrl
        PULSYNC_FORGE_REPOSITORY: !Ref ForgeRepository
        PULSYNC_DRIFT: !Ref Drift
        PULSYNC_CONFIG_SECRET: !Ref ConfigSecretArn
        PULSYNC_GITPUSH_QUEUE_URL: !If [HasGit, !Ref GitPushQueue, ""]
        PULSYNC_CRCHANGE_QUEUE_URL: !If [HasKubernetes, !Ref CRChangeQueue, ""]

Resources:
  Webhook:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
    Properties:
      Description: Turns signed deliveries into hints.
      Timeout: 15
      MemorySize: 256
      Role: !GetAtt WebhookRole.Arn
      LoggingConfig:
        LogGroup: !Ref WebhookLogs
      FunctionUrlConfig:
        # A forge cannot sign for IAM. The function checks each delivery's own signature.
        AuthType: NONE
      Environment:
        Variables:
          PULSYNC_SECRETS: !Ref WebhookSecretArn

  WebhookLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  WebhookRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              Service: lambda.amazonaws.com
      Policies:
        - PolicyName: pulsync
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt WebhookLogs.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !If [HasGit, !GetAtt GitPushQueue.Arn, !Ref AWS::NoValue]
                  - !If [HasKubernetes, !GetAtt CRChangeQueue.Arn, !Ref AWS::NoValue]
              - !If
                - HasConfigSecret
                - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref ConfigSecretArn}
                - !Ref AWS::NoValue
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref WebhookSecretArn
              - !If
                - HasSecretsKey
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref SecretsKeyArn
                  Condition:
                    StringEquals:
                      kms:ViaService: !Sub secretsmanager.${AWS::Region}.amazonaws.com
                - !Ref AWS::NoValue

  Sweep:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
    Properties:
      Description: Asks for a drift check of every source.
      Timeout: 60
      MemorySize: 128
      Role: !GetAtt SweepRole.Arn
      LoggingConfig:
        LogGroup: !Ref SweepLogs
      Events:
        Timer:
          Type: ScheduleV2
          Properties:
            ScheduleExpression: !Ref SweepSchedule

  SweepLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  SweepRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              Service: lambda.amazonaws.com
      Policies:
        - PolicyName: pulsync
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt SweepLogs.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !If [HasGit, !GetAtt GitPushQueue.Arn, !Ref AWS::NoValue]
                  - !If [HasKubernetes, !GetAtt CRChangeQueue.Arn, !Ref AWS::NoValue]
              - !If
                - HasConfigSecret
                - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref ConfigSecretArn}
                - !Ref AWS::NoValue
              - !If
                - HasSecretsKey
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref SecretsKeyArn
                  Condition:
                    StringEquals:
                      kms:ViaService: !Sub secretsmanager.${AWS::Region}.amazonaws.com
                - !Ref AWS::NoValue

  GitPush:
    Type: AWS::Serverless::Function
    Condition: HasGit
    Metadata:
      BuildMethod: makefile
    Properties:
      Description: Reconciles Git sources.
      Timeout: 300
      MemorySize: !Ref ReconcilerMemory
      Role: !GetAtt GitPushRole.Arn
      LoggingConfig:
        LogGroup: !Ref GitPushLogs
      # A long run queues its own rest, which Lambda would cut off as a loop after 16 turns.
      RecursiveLoop: Allow
      VpcConfig: !If
        - InVpc
        - {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}
        - !Ref AWS::NoValue
      Environment:
        Variables:
          PULSYNC_SECRETS: !Sub ${PulsarSecretArn},${GitSecretArn}
      Events:
        Hints:
          Type: SQS
          Properties:
            Queue: !GetAtt GitPushQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  GitPushLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasGit
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  GitPushRole:
    Type: AWS::IAM::Role
    Condition: HasGit
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              Service: lambda.amazonaws.com
      ManagedPolicyArns: !If
        - InVpc
        - [!Sub "arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole"]
        - !Ref AWS::NoValue
      Policies:
        - PolicyName: pulsync
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt GitPushLogs.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility, sqs:SendMessage]
                Resource: !GetAtt GitPushQueue.Arn
              - !If
                - HasConfigSecret
                - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref ConfigSecretArn}
                - !Ref AWS::NoValue
              - !If
                - HasPulsarSecret
                - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref PulsarSecretArn}
                - !Ref AWS::NoValue
              - !If
                - HasGitSecret
                - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref GitSecretArn}
                - !Ref AWS::NoValue
              - !If
                - HasSecretsKey
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref SecretsKeyArn
                  Condition:
                    StringEquals:
                      kms:ViaService: !Sub secretsmanager.${AWS::Region}.amazonaws.com
                - !Ref AWS::NoValue

  GitPushQueue:
    Type: AWS::SQS::Queue
    Condition: HasGit
    Properties:
      FifoQueue: true
      SqsManagedSseEnabled: true
      # Only a crash waits this out: the function sets the delay of each retry itself.
      VisibilityTimeout: 360
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt GitPushDeadLetters.Arn
        maxReceiveCount: 10

  GitPushDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasGit
    Properties:
      FifoQueue: true
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  GitPushAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasGit
    Properties:
      AlarmDescription: pulsync gave up on a run of gitpush. The function's log says why.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions:
        - {Name: QueueName, Value: !GetAtt GitPushDeadLetters.QueueName}
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  CRChange:
    Type: AWS::Serverless::Function
    Condition: HasKubernetes
    Metadata:
      BuildMethod: makefile
    Properties:
      Description: Reconciles custom resources.
      Timeout: 300
      MemorySize: !Ref ReconcilerMemory
      Role: !GetAtt CRChangeRole.Arn
      LoggingConfig:
        LogGroup: !Ref CRChangeLogs
      # A long run queues its own rest, which Lambda would cut off as a loop after 16 turns.
      RecursiveLoop: Allow
      VpcConfig: !If
        - InVpc
        - {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}
        - !Ref AWS::NoValue
      Environment:
        Variables:
          PULSYNC_SECRETS: !Sub ${PulsarSecretArn},${KubernetesSecretArn}
      Events:
        Hints:
          Type: SQS
          Properties:
            Queue: !GetAtt CRChangeQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  CRChangeLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasKubernetes
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  CRChangeRole:
    Type: AWS::IAM::Role
    Condition: HasKubernetes
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              Service: lambda.amazonaws.com
      ManagedPolicyArns: !If
        - InVpc
        - [!Sub "arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole"]
        - !Ref AWS::NoValue
      Policies:
        - PolicyName: pulsync
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt CRChangeLogs.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility, sqs:SendMessage]
                Resource: !GetAtt CRChangeQueue.Arn
              - !If
                - HasConfigSecret
                - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref ConfigSecretArn}
                - !Ref AWS::NoValue
              - !If
                - HasPulsarSecret
                - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref PulsarSecretArn}
                - !Ref AWS::NoValue
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref KubernetesSecretArn
              - !If
                - HasSecretsKey
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref SecretsKeyArn
                  Condition:
                    StringEquals:
                      kms:ViaService: !Sub secretsmanager.${AWS::Region}.amazonaws.com
                - !Ref AWS::NoValue

  CRChangeQueue:
    Type: AWS::SQS::Queue
    Condition: HasKubernetes
    Properties:
      FifoQueue: true
      SqsManagedSseEnabled: true
      # Only a crash waits this out: the function sets the delay of each retry itself.
      VisibilityTimeout: 360
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt CRChangeDeadLetters.Arn
        maxReceiveCount: 10

  CRChangeDeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasKubernetes
    Properties:
      FifoQueue: true
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  CRChangeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasKubernetes
    Properties:
      AlarmDescription: pulsync gave up on a run of crchange. The function's log says why.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions:
        - {Name: QueueName, Value: !GetAtt CRChangeDeadLetters.QueueName}
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

Outputs:
  WebhookUrl:
    Description: Give this to the forge, and to pulsync watch.
    Value: !GetAtt WebhookUrl.FunctionUrl
  GitPushDeadLetterQueue:
    Condition: HasGit
    Value: !Ref GitPushDeadLetters
  CRChangeDeadLetterQueue:
    Condition: HasKubernetes
    Value: !Ref CRChangeDeadLetters
