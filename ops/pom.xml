<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.routetuner</groupId>
    <artifactId>routetuner-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>routetuner-ops</artifactId>
  <description>The command line, the embedded broker and registry, and the end-to-end tests.</description>

  <dependencies>
    <dependency>
      <groupId>dev.routetuner</groupId>
      <artifactId>routetuner-route-expander</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.routetuner</groupId>
      <artifactId>routetuner-gpu-builder</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.routetuner</groupId>
      <artifactId>routetuner-accuracy-validator</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.routetuner</groupId>
      <artifactId>routetuner-selector</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.routetuner</groupId>
      <artifactId>routetuner-common</artifactId>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-metadata</artifactId>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-server</artifactId>
    </dependency>
    <dependency>
      <groupId>info.picocli</groupId>
      <artifactId>picocli</artifactId>
    </dependency>
    <dependency>
      <groupId>ch.qos.logback</groupId>
      <artifactId>logback-classic</artifactId>
    </dependency>
    <dependency>
      <groupId>com.tngtech.archunit</groupId>
      <artifactId>archunit-junit5</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
