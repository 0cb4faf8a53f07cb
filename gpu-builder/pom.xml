<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.routetuner</groupId>
    <artifactId>routetuner-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>routetuner-gpu-builder</artifactId>
  <description>Builds, runs and times engines in worker processes.</description>

  <dependencies>
    <dependency>
      <groupId>dev.routetuner</groupId>
      <artifactId>routetuner-common</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.routetuner</groupId>
      <artifactId>routetuner-common</artifactId>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>net.java.dev.jna</groupId>
      <artifactId>jna</artifactId>
    </dependency>
    <dependency>
      <groupId>com.microsoft.onnxruntime</groupId>
      <artifactId>onnxruntime</artifactId>
    </dependency>
  </dependencies>
</project>
