<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>io.pulsync</groupId>
  <artifactId>local-broker</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <properties><pulsar.version>{{.Version}}</pulsar.version></properties>
  <!-- Pulsar's own POM adds these two; nothing the broker needs comes from them. -->
  <repositories>
    <repository><id>confluent</id><url>https://repo.invalid</url><releases><enabled>false</enabled></releases><snapshots><enabled>false</enabled></snapshots></repository>
    <repository><id>maven.restlet.org</id><url>https://repo.invalid</url><releases><enabled>false</enabled></releases><snapshots><enabled>false</enabled></snapshots></repository>
  </repositories>
  <dependencyManagement><dependencies>
    <dependency><groupId>org.apache.pulsar</groupId><artifactId>pulsar</artifactId><version>${pulsar.version}</version><type>pom</type><scope>import</scope></dependency>
  </dependencies></dependencyManagement>
  <dependencies>
    <dependency><groupId>org.apache.pulsar</groupId><artifactId>pulsar-broker</artifactId><version>${pulsar.version}</version>
      <exclusions><exclusion><groupId>org.apache.pulsar</groupId><artifactId>jetcd-core-shaded</artifactId></exclusion></exclusions></dependency>
    <dependency><groupId>org.apache.logging.log4j</groupId><artifactId>log4j-core</artifactId></dependency>
    <dependency><groupId>org.apache.logging.log4j</groupId><artifactId>{{.LogBinding}}</artifactId></dependency>
  </dependencies>
</project>
