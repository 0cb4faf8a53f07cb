<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.routetuner</groupId>
    <artifactId>routetuner-parent</artifactId>
    <version>0.2.0</version>
  </parent>
  <artifactId>routetuner-accuracy-validator</artifactId>
  <description>Compares an engine's outputs with their references.</description>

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
  </dependencies>

  <profiles>
    <profile>
      <id>checks</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <build>
        <plugins>
          <!-- Validators that were compiled against a release must still link. -->
          <plugin>
            <groupId>com.github.siom79.japicmp</groupId>
            <artifactId>japicmp-maven-plugin</artifactId>
            <version>0.25.4</version>
            <configuration>
              <oldVersion>
                <file>
                  <path>${project.basedir}/../schemas/released/${last.release}/validator-spi.jar</path>
                </file>
              </oldVersion>
              <newVersion>
                <file>
                  <path>${project.build.directory}/${project.build.finalName}.jar</path>
                </file>
              </newVersion>
              <parameter>
                <includes>
                  <include>dev.routetuner.validator.spi</include>
                </includes>
                <breakBuildOnBinaryIncompatibleModifications>true</breakBuildOnBinaryIncompatibleModifications>
                <!-- A new abstract method counts as this, and fails an old validator when it is called. -->
                <breakBuildOnSourceIncompatibleModifications>true</breakBuildOnSourceIncompatibleModifications>
              </parameter>
            </configuration>
            <executions>
              <execution>
                <goals>
                  <goal>cmp</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
