<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.routetuner</groupId>
    <artifactId>routetuner-parent</artifactId>
    <version>0.2.0</version>
  </parent>
  <artifactId>routetuner-route-expander</artifactId>
  <description>Accepts requests, plans each phase of a search and emits its work.</description>

  <dependencies>
    <dependency>
      <groupId>dev.routetuner</groupId>
      <artifactId>routetuner-onnx</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.routetuner</groupId>
      <artifactId>routetuner-platform</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.routetuner</groupId>
      <artifactId>routetuner-core</artifactId>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.routetuner</groupId>
      <artifactId>routetuner-onnx</artifactId>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
